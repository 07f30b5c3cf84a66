"""Giving each call of the library its context: the database, somewhere to send its events, and its run options."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from arena import entrants
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Emit, Event, Notice
from arena.base.execution_options import Reporting, settings_among
from arena.base.option_types import StrPath
from arena.execution.events import Fault
from records.db.connections import Mode
from records.db.database import open_store
from records.files.database_files import parts_of
from records.files.writing import check_output

logger = logging.getLogger("arena")
logger.addHandler(logging.NullHandler())

ProgressDisplay = Callable[[], AbstractContextManager[Emit]]
Access = Mode | Literal["look up", "scratch"]
"""`look up` is for a job that only needs to know names, and `scratch` for one that keeps nothing. The first gets an
empty, temporary database if there is none, and the second always."""


@dataclass(frozen=True)
class Calls:
    """An `Arena`'s settings. Each call opens the database anew, so any thread may make one."""

    path: Path
    on_event: Emit | None
    progress: bool
    progress_display: ProgressDisplay | None

    @contextmanager
    def open(self, access: Access, options: Reporting | None = None, *, trust: bool = False) -> Iterator[Context]:
        """The context of a call with these keywords. `trust` is for a call that does not have it among them."""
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
            yield Context(store, emit, settings_among(keywords))

    @contextmanager
    def events(self, options: Reporting | None = None) -> Iterator[Emit]:
        """A function that sends an event to the log, the progress bar, and the handlers of the `Arena` and the call."""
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
        """Raise for an unknown entrant if there is no database yet, so that a mistyped name leaves none behind."""
        if not self.path.exists():
            entrants.resolve_all(None, names)

    def check_outputs(self, force: bool, *paths: StrPath | None, mark: str | None = None) -> None:
        """Raise, before any work is done, unless each of these files may be written."""
        files = [Path(path) for path in paths if path is not None]
        if len({file.resolve() for file in files}) < len(files):
            raise UsageError(f"{files[0]} is named for two different files; give each its own name")
        for file in files:
            if file.resolve() in parts_of(self.path.resolve()):
                raise UsageError(f"{file} is the database; give another name")
            check_output(file, force, mark.encode() if mark else None)


class Methods:
    """The base of the groups of methods that together make up `Arena`."""

    path: Path
    _calls: Calls


def _notify(emit: Emit, level: int, text: str) -> None:
    emit(Notice(text, level))


def _log(event: Event) -> None:
    if isinstance(event, Notice):
        logger.log(event.level, "%s", event.text)
    elif isinstance(event, Fault):
        logger.warning("%s", event)
