from .game import Game as Game, random_setup as random_setup
from .support.errors import ArenaError as ArenaError, IllegalAction as IllegalAction
from .types import Reason as Reason, Side as Side
