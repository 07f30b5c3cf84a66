"""The methods of `Arena`, one for each command.

Each declares its options, opens the database, and calls the package that does the work.
"""

import os
from pathlib import Path
from typing import Self

from arena.api.calls import Calls, ProgressDisplay
from arena.api.entrants import EntrantMethods
from arena.api.external import ExternalMethods
from arena.api.housekeeping import HousekeepingMethods
from arena.api.insight import InsightMethods
from arena.api.playing import PlayMethods
from arena.api.puzzles import PuzzleTools
from arena.api.ratings import RatingMethods
from arena.api.setups import SetupTools
from arena.api.training import TrainingMethods
from arena.base.events import Emit
from arena.base.option_types import StrPath
from referee.support.suggestions import DEFAULT_DATABASE


class Library(
    EntrantMethods, PlayMethods, InsightMethods, RatingMethods, TrainingMethods, HousekeepingMethods, ExternalMethods
):
    """The base class of `Arena`, with every method that does not need the terminal or web packages.

    Those front ends call this class. `Arena` adds the features that depend on them: plots, reports, the web server and
    the progress bar. See `Arena` for the constructor's arguments.
    """

    _progress_display: ProgressDisplay | None = None
    """The factory of the progress bar that `progress=True` shows. `Arena` overrides it."""

    def __init__(self, db: StrPath | None = None, *, on_event: Emit | None = None, progress: bool = False) -> None:
        self.path = Path(db or os.environ.get("ARENA_DB") or DEFAULT_DATABASE).absolute()
        self._calls = Calls(self.path, on_event, progress, self._progress_display)
        self.setups = SetupTools(self._calls)
        self.puzzles = PuzzleTools(self._calls)

    def __enter__(self) -> Self:
        """Keep the referee and the workers alive between the calls in the block, so that later calls start at once."""
        self._calls.pools.size = 1
        return self

    def __exit__(self, *_error: object) -> None:
        """End the processes that the block has kept alive."""
        self._calls.pools.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"
