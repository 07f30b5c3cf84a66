"""Giving all the checkpoints of a run one convention for their outputs.

A weak network's value shows nothing of the side that it is for, so each checkpoint alone cannot be read rightly.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from arena.base.text import plural
from arena.entrants.in_use import EntrantInUse
from arena.entrants.options import RegisterOptions
from arena.entrants.registration.misreadings import correct_model, remove_if_unplayed
from arena.entrants.registration.result import Registration
from players.networks.layout import Conventions, Layout, layout_in
from players.networks.options import ReadOptions
from records import naming
from records.db import checkpoints, entrants, weights
from records.db.database import Store
from referee.support.errors import ArenaError

if TYPE_CHECKING:
    from players.networks.model import Model

_FILES_WORTH_A_LOOK_AHEAD = 4


@dataclass(slots=True)
class _Run:
    """What one call knows of a run.

    Attributes:
        name: Its name.
        stored: The layouts of the models that it had before the call, by hash, oldest first.
        last_file: The last of its files in this call, until that has been looked at.
        added: The entrants that this call has added to it.
        doubt: Why none of its files is registered in this call, if one has shown an undeclared convention.
    """

    name: str
    stored: dict[str, Layout]
    last_file: Path | None
    added: list[str] = field(default_factory=list)
    doubt: str | None = None


def run_of_module(store: Store, path: Path, options: RegisterOptions) -> str | None:
    """Return the run that a live module is going to join. `path` stands for its class."""
    if options["run"] or (options["generation"], options["step"]) == (None, None):
        return options["run"]
    earlier = checkpoints.at_path(store, path)
    last = entrants.find(store, earlier[-1].entrant) if earlier else None
    return last.run_name if last and "run" not in (last.given or ()) else None


class RunConventions:
    """Checks the models of one call, each with the conventions of its run.

    Args:
        store: The database.
        options: The call's options.
        runs: The run of each of the call's files, or None if it has none, in the order of training.
    """

    def __init__(self, store: Store, options: RegisterOptions, runs: Mapping[Path, str | None]) -> None:
        self._store, self._options, self._run_names = store, options, runs
        self._files: defaultdict[str | None, list[Path]] = defaultdict(list)
        for file, run in runs.items():
            self._files[run].append(file)
        self._runs: dict[str, _Run] = {}
        self._notes: list[str] = []
        self._withdrawn: set[str] = set()

    def checked(self, file: Path, model: "Model") -> "Model":
        """Return a file's model as it is to be stored, having corrected its run to any conventions that are declared.

        Raises:
            ArenaError: If it cannot play, or if a checkpoint of its run follows a convention that is not declared.
        """
        from players.networks.validation.checks import checked  # Torch is imported only once there is a model to read.
        from players.networks.validation.conventions import ConventionInDoubt

        if (run := self._run_of(file)) is None:
            return checked(model, self._options)
        if run.doubt is None:
            run_layout = next(reversed(run.stored.values()), None)
            try:
                self._look_ahead(run, run_layout)
                model = checked(model, self._options, run_layout)
            except ConventionInDoubt as doubt:
                run.doubt = self._refusal(run, str(doubt))
        if run.doubt is not None:
            raise ArenaError(run.doubt)
        self._correct(run, model.layout)
        return model

    def record(self, file: Path, registration: Registration) -> None:
        """Take note that a file has been registered, and add to its notes whatever was corrected for it."""
        registration.notes.extend(self._notes)
        self._notes.clear()
        if registration.added and (run := self._runs.get(self._run_names[file] or "")):
            run.added.append(registration.name)

    def is_withdrawn(self, registration: Registration) -> bool:
        """Return whether this call removed the entrant again, when its run showed another convention."""
        return registration.name in self._withdrawn

    def _run_of(self, file: Path) -> _Run | None:
        if (name := self._run_names[file]) is None or self._is_second_reading(file):
            return None
        if name not in self._runs:
            files = self._files[name]
            last_file = files[-1] if len(files) >= _FILES_WORTH_A_LOOK_AHEAD else None
            self._runs[name] = _Run(name, self._stored_layouts(name), last_file)
        return self._runs[name]

    def _is_second_reading(self, file: Path) -> bool:
        """Return whether the user gives a registered file another name, as to match two readings of it."""
        if self._options["name"] is None:
            return False
        names = {each.entrant for each in checkpoints.at_path(self._store, naming.absolute(file)) if each.stamp != ()}
        return bool(names) and self._options["name"] not in names

    def _stored_layouts(self, name: str) -> dict[str, Layout]:
        """Return the layouts of a run's models. Of a run that was restarted, only the latest training counts."""
        trainings = [run for run in entrants.run_names(self._store) if name in (run, naming.without_copy_number(run))]
        clause = "WHERE run = (SELECT id FROM runs WHERE name = ?) AND NOT is_trained AND model IS NOT NULL ORDER BY id"
        members = entrants.select(self._store, clause, trainings[-1]) if trainings else []
        files = {each.model or "": weights.find(self._store, each.model or "") for each in members}
        return {sha256: layout_in(file.layout) for sha256, file in files.items() if file}

    def _look_ahead(self, run: _Run, run_layout: Layout | None) -> None:
        """Raise `ConventionInDoubt` before any of the run is stored, if its last and likely strongest file does."""
        from players.networks.reading import read_model
        from players.networks.validation.checks import settled
        from players.networks.validation.conventions import ConventionInDoubt

        file, run.last_file = run.last_file, None
        try:
            if file:
                settled(read_model(file, self._options, self._options["key"]), self._options, run_layout)
        except ConventionInDoubt:
            raise
        except Exception:  # Any other fault is reported when that file's turn comes.
            return

    def _refusal(self, run: _Run, doubt: str) -> str:
        """Withdraw what this call has added to the run, and return the message for its files."""
        removed = 0
        for name in run.added:
            with suppress(EntrantInUse), self._store.transaction():
                if remove_if_unplayed(self._store, name):
                    self._withdrawn.add(name)
                    removed += 1
        left = len(run.stored) + len(run.added) - removed
        if len(self._files[run.name]) > 1:
            doubt = f"the run {run.name!r} has one convention, and one of its checkpoints shows it: {doubt}"
        if removed:
            doubt += f"; removed again its {plural(removed, 'entrant')} from this call"
        if left:
            doubt += f"; the option also corrects the {plural(left, 'entrant')} that {run.name!r} has already"
        return doubt

    def _correct(self, run: _Run, layout: Layout) -> None:
        """Give the declared conventions to the run's stored models that have this layout's architecture."""
        declared: ReadOptions = {
            "policy_form": self._options["policy_form"],
            "value_form": self._options["value_form"],
            "value_for": self._options["value_for"],
        }
        if not any(declared.values()):
            return
        corrected: dict[str, str | None] = {}
        for sha256, stored in list(run.stored.items()):
            conventions = stored.conventions or Conventions()
            differs = any(given not in (None, getattr(conventions, name)) for name, given in declared.items())
            if differs and (stored.encoding, stored.inputs) == (layout.encoding, layout.inputs):
                corrected |= correct_model(self._store, sha256, declared)
                del run.stored[sha256]
        if corrected:
            retired = [name for name in corrected.values() if name]
            games = f"; their earlier games stay with retired entrants such as {retired[0]!r}" if retired else ""
            self._notes.append(
                f"corrected the conventions of {plural(len(corrected), 'entrant')} of {run.name!r}{games}"
            )
