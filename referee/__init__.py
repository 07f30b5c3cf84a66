"""The rules of Pathogen, the messages of the bus, and the process that runs games."""

from typing import TYPE_CHECKING

from referee import lazy
from referee.errors import ArenaError, IllegalAction
from referee.types import Reason, Side

if TYPE_CHECKING:
    from referee.game import Game, random_setup
else:
    __getattr__ = lazy.exports(__name__, {"Game": "game", "random_setup": "game"})

__all__ = ["ArenaError", "Game", "IllegalAction", "Reason", "Side", "random_setup"]
