from .board import picture as picture
from .game_app import GameApp as GameApp
from .progress import ProgressBar as ProgressBar
from .replay import ReplayApp as ReplayApp
