from .board import picture as picture
from .game_app import GameApp as GameApp
from .replay import ReplayApp as ReplayApp
