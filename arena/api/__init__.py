"""`Arena`: one method for each job. A method checks its arguments, opens the database, and calls the job's package."""

import os
from pathlib import Path
from typing import Self

from arena.api.calls import Calls
from arena.api.entrants import EntrantMethods
from arena.api.external import ExternalMethods
from arena.api.games import GameMethods
from arena.api.housekeeping import HousekeepingMethods
from arena.api.playing import PlayMethods
from arena.api.puzzles import PuzzleTools
from arena.api.ratings import RatingMethods
from arena.api.setups import SetupTools
from arena.api.training import TrainingMethods
from arena.arguments import StrPath
from arena.events import Emit


class Arena(
    EntrantMethods, PlayMethods, GameMethods, RatingMethods, TrainingMethods, HousekeepingMethods, ExternalMethods
):
    """A database of entrants and games, and everything that can be done with it.

    Each method has its command's name, and its keywords are the command's flags. It returns a frozen result whose
    attributes are the keys of the command's JSON, and raises `ArenaError` when it fails. Nothing is printed.

    Args:
        db: The database, by default `$ARENA_DB` or `arena.db`. The first call that stores something creates it.
        on_event: Is given each `Event`. Methods that take long accept one of their own too.
        progress: Whether to show a progress bar on standard error. Those methods can override it.
    """

    def __init__(self, db: StrPath | None = None, *, on_event: Emit | None = None, progress: bool = False) -> None:
        self.path = Path(db or os.environ.get("ARENA_DB") or "arena.db").absolute()
        self._calls = Calls(self.path, on_event, progress)
        self.setups = SetupTools(self._calls)
        self.puzzles = PuzzleTools(self._calls)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        """No connection or process outlives the call that made it, so there is nothing to close."""

    def __repr__(self) -> str:
        return f"Arena({str(self.path)!r})"
