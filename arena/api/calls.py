"""The preparation that `Arena`'s methods share: opening the database, routing events, and checking output paths."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from arena import entrants
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Emit, Event, Notice
from arena.base.execution_options import Reporting, settings_among
from arena.base.option_types import StrPath
from arena.base.pool_cache import PoolCache
from arena.execution.events import Fault
from records.db.connections import Mode
from records.db.database import open_store
from records.files.database_files import parts_of
from records.files.writing import check_output

logger = logging.getLogger("arena")
logger.addHandler(logging.NullHandler())

ProgressDisplay = Callable[[], AbstractContextManager[Emit]]
Access = Mode | Literal["look up", "scratch"]
"""How a call opens the database. Besides the modes `read`, `write` and `create`, there are:

- `look up`: read the database if it exists, and otherwise use an empty temporary one. This suits a job that only
  resolves entrant names.
- `scratch`: always use an empty temporary database. This suits a job that stores nothing.
"""


@dataclass
class Calls:
    """The settings of an `Arena`, from which each method call gets its `Context`.

    Each call opens its own database connection, so calls may come from any thread.

    Attributes:
        path: The database file.
        on_event: The handler that receives the events of every call.
        progress: Whether calls show a progress bar by default.
        progress_display: The factory of that progress bar, or None if there is no front end to draw one.
        pools: Inside `with Arena()`, keeps the process pool between calls. Otherwise each call has its own cache.
    """

    path: Path
    on_event: Emit | None
    progress: bool
    progress_display: ProgressDisplay | None
    pools: PoolCache = field(default_factory=lambda: PoolCache(0))

    @contextmanager
    def open(self, access: Access, options: Reporting | None = None, *, trust: bool = False) -> Iterator[Context]:
        """Open the database and yield the `Context` of one call.

        Args:
            access: How to open the database.
            options: The call's keywords. The event handler, execution options and `trust` are taken from them.
            trust: Whether to trust stored code, for a method whose `trust` argument is not in `options`.
        """
        with ExitStack() as stack:
            emit, path = stack.enter_context(self.events(options)), self.path
            if access == "scratch" or (access == "look up" and not path.exists()):
                path, access = Path(stack.enter_context(tempfile.TemporaryDirectory()), "scratch.db"), "create"
            mode: Mode = "read" if access == "look up" else access
            tell, warn = (partial(_notify, emit, level) for level in (logging.INFO, logging.WARNING))
            keywords: Mapping[str, object] = options or {}
            trust = trust or bool(keywords.get("trust"))
            store = stack.enter_context(open_store(path, mode, tell, warn, trust=trust))
            if mode != "read":
                entrants.renew_missing_secrets(store)
            pools = self.pools if self.pools.size else stack.enter_context(PoolCache())
            yield Context(store, emit, settings_among(keywords), pools)

    @contextmanager
    def events(self, options: Reporting | None = None) -> Iterator[Emit]:
        """Yield the `emit` function of one call, which passes each event to every handler.

        The handlers are the logger, the `on_event` of the `Arena`, the `on_event` in `options`, and any progress bar.
        """
        on_event, progress = (options or {}).get("on_event"), (options or {}).get("progress")
        with ExitStack() as stack:
            handlers = [handler for handler in (_log, self.on_event, on_event) if handler is not None]
            if self.progress_display and (self.progress if progress is None else progress):
                handlers.append(stack.enter_context(self.progress_display()))

            def emit(event: Event) -> None:
                for handler in handlers:
                    handler(event)

            yield emit

    def check_names(self, *names: str) -> None:
        """Raise for a name that is not a built-in player, if the database does not exist yet.

        Calling this first stops a mistyped name from creating an empty database.
        """
        if not self.path.exists():
            entrants.resolve_all(None, names)

    def check_outputs(self, force: bool, *paths: StrPath | None, mark: str | None = None) -> None:
        """Check that the output files can be written, before a job does any work.

        Args:
            force: Whether existing files may be overwritten.
            *paths: The output files. None is skipped.
            mark: Text that identifies a file as the arena's own output. Such a file may be overwritten without `force`.

        Raises:
            UsageError: If two paths are the same file, or if one is a file of the database.
            ArenaError: If a file cannot be written, or exists and may not be overwritten.
        """
        files = [Path(path) for path in paths if path is not None]
        if len({file.resolve() for file in files}) < len(files):
            raise UsageError(f"{files[0]} is given for two different output files; give each its own name")
        for file in files:
            if file.resolve() in parts_of(self.path.resolve()):
                raise UsageError(f"{file} is part of the database; give another name for the output file")
            check_output(file, force, mark.encode() if mark else None)


class Methods:
    """The base class of the mixins that `Arena` is composed of."""

    path: Path
    _calls: Calls


def _notify(emit: Emit, level: int, text: str) -> None:
    emit(Notice(text, level))


def _log(event: Event) -> None:
    if isinstance(event, Notice):
        logger.log(event.level, "%s", event.text)
    elif isinstance(event, Fault):
        logger.warning("%s", event)
