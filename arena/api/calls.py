"""What every call of the library needs: its database, and somewhere to send its events."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from arena import entrants
from arena.arguments import StrPath
from arena.errors import UsageError
from arena.events import Emit, Event, Fault, Notice
from records.backup import parts_of
from records.files import check_output
from records.store import Mode, Store, open_store

logger = logging.getLogger("arena")
logger.addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Calls:
    """An `Arena`'s settings. Each call opens the database anew, so any thread may make one."""

    path: Path
    on_event: Emit | None
    progress: bool

    def check_outputs(self, force: bool, *paths: StrPath | None, mark: str | None = None) -> None:
        """Raise, before any work is done, unless each of these files may be written."""
        files = [Path(path) for path in paths if path is not None]
        if len({file.resolve() for file in files}) < len(files):
            raise UsageError(f"{files[0]} is named for two different files; give each its own name")
        for file in files:
            if file.resolve() in parts_of(self.path.resolve()):
                raise UsageError(f"{file} is the database; give another name")
            check_output(file, force, mark.encode() if mark else None)

    @contextmanager
    def events(self, on_event: Emit | None = None, progress: bool | None = None) -> Iterator[Emit]:
        """A function that sends an event to the log, the progress bar, and the handlers of the `Arena` and the call."""
        with ExitStack() as stack:
            handlers = [handler for handler in (_log, self.on_event, on_event) if handler is not None]
            if self.progress if progress is None else progress:
                from arena.cli.progress import ProgressBar  # The one front end that the library itself can show.

                handlers.append(stack.enter_context(ProgressBar(keep_last_line=True)))

            def emit(event: Event) -> None:
                for handler in handlers:
                    handler(event)

            yield emit

    @contextmanager
    def job(
        self, mode: Mode, on_event: Emit | None = None, progress: bool | None = None
    ) -> Iterator[tuple[Store, Emit]]:
        with (
            self.events(on_event, progress) as emit,
            open_store(self.path, mode, lambda text: emit(Notice(text))) as store,
        ):
            yield store, emit

    @contextmanager
    def job_with_any_store(self, on_event: Emit | None, progress: bool | None) -> Iterator[tuple[Store | None, Emit]]:
        """For a job that only looks up names. With no database there is no store, and only built-ins are known."""
        if self.path.exists():
            with self.job("read", on_event, progress) as job:
                yield job
        else:
            with self.events(on_event, progress) as emit:
                yield None, emit


class Methods:
    """The base of the groups of methods that together make up `Arena`."""

    path: Path
    _calls: Calls

    def _check_names(self, *names: str) -> None:
        """So that a mistyped name or path leaves no empty database behind."""
        if not self.path.exists():
            entrants.resolve_all(None, names)


def _log(event: Event) -> None:
    if isinstance(event, Notice):
        logger.log(event.level, "%s", event.text)
    elif isinstance(event, Fault):
        logger.warning("%s", event)
