"""Enforcement of one set of output conventions for all the checkpoints of a training run.

The conventions say what a network's policy and value outputs mean, for example which side the value is for. That cannot
be detected from a weak network's outputs, so an early checkpoint checked by itself could be misread.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from arena.base.text import plural
from arena.entrants import naming
from arena.entrants.in_use import EntrantInUse
from arena.entrants.options import RegisterOptions
from arena.entrants.registration.misreadings import correct_model, remove_if_unplayed
from arena.entrants.registration.result import Registration
from players.networks.layout import Conventions, Layout, layout_in
from players.networks.options import ReadOptions
from records.db import checkpoints, entrants, weights
from records.db.database import Store
from records.db.entrants import without_copy_number
from referee.support.errors import ArenaError

if TYPE_CHECKING:
    from players.networks.model import Model

_FILES_WORTH_A_LOOK_AHEAD = 4
"""The number of files that a run must have in one registration call for its last checkpoint to be checked first."""


@dataclass(slots=True)
class _Run:
    """The state of one training run during a registration call.

    Attributes:
        name: The run's name.
        stored: The layouts (architecture and output conventions) of the models that the run had before the call, keyed
            by hash, oldest first.
        last_file: The run's last checkpoint in this call, if it is still to be checked ahead of the others.
        added: The names of the entrants that this call has added to the run.
        doubt: The error message for all the run's files, once one of them has shown an undeclared output convention.
    """

    name: str
    stored: dict[str, Layout]
    last_file: Path | None
    added: list[str] = field(default_factory=list)
    doubt: str | None = None


def run_of_module(store: Store, path: Path, options: RegisterOptions) -> str | None:
    """Return the name of the run that an in-memory `nn.Module` will join, or None if that is not known yet.

    `path` is the pseudo-path made from the module's class name.
    """
    if options["run"] or (options["generation"], options["step"]) == (None, None):
        return options["run"]
    last = checkpoints.latest_entrant_at(store, path)
    return last.run_name if last and "run" not in (last.given or ()) else None


class RunConventions:
    """A validator that makes all the checkpoints of a training run use the same output conventions.

    Output conventions say how to interpret the policy and value, for example which side the value is for.

    Args:
        store: The database.
        options: The registration options.
        runs: The run name of each of the call's files, or None for a file with no run, in training order.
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
        """Validate a file's model, and return the model to store.

        If the options declare output conventions, the run's stored models are corrected to those conventions too.

        Raises:
            ArenaError: If the model cannot play, or if a checkpoint of its run follows a convention that is not
                declared.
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
        """Record that a file has been registered, and add notes to its result about any models that were corrected."""
        registration.notes.extend(self._notes)
        self._notes.clear()
        if registration.added and (run := self._runs.get(self._run_names[file] or "")):
            run.added.append(registration.name)

    def is_withdrawn(self, registration: Registration) -> bool:
        """Return whether an entrant that was just added has been deleted again.

        That happens if a later checkpoint of its training run shows that the run's outputs were misinterpreted.
        """
        return registration.name in self._withdrawn

    def _run_of(self, file: Path) -> _Run | None:
        """Return the state of a file's training run, or None if the file is to be checked by itself."""
        if (name := self._run_names[file]) is None or self._is_second_reading(file):
            return None
        if name not in self._runs:
            files = self._files[name]
            last_file = files[-1] if len(files) >= _FILES_WORTH_A_LOOK_AHEAD else None
            self._runs[name] = _Run(name, self._stored_layouts(name), last_file)
        return self._runs[name]

    def _is_second_reading(self, file: Path) -> bool:
        """Return whether an already registered file is being registered again under a new name.

        Users do that to compare two interpretations of the file's outputs, for example with different `--value-for`
        options. The file is then not forced to use the same interpretation as the rest of its training run.
        """
        if self._options["name"] is None:
            return False
        names = {each.entrant for each in checkpoints.at_path(self._store, naming.absolute(file)) if each.stamp != ()}
        return bool(names) and self._options["name"] not in names

    def _stored_layouts(self, name: str) -> dict[str, Layout]:
        """Return the `Layout` (architecture and output conventions) of a training run's stored models, keyed by hash.

        If the run was restarted, use only the latest restart.
        """
        trainings = [run for run in entrants.run_names(self._store) if name in (run, without_copy_number(run))]
        clause = "WHERE run = (SELECT id FROM runs WHERE name = ?) AND NOT is_trained AND model IS NOT NULL ORDER BY id"
        members = entrants.select(self._store, clause, trainings[-1]) if trainings else []
        files = {each.model or "": weights.find(self._store, each.model or "") for each in members}
        return {sha256: layout_in(file.layout) for sha256, file in files.items() if file}

    def _look_ahead(self, run: _Run, run_layout: Layout | None) -> None:
        """Validate a training run's last checkpoint before any of the run's files is stored.

        The last checkpoint is usually the strongest. It is therefore the most likely to reveal that the outputs have an
        unusual meaning, such as a value for the opponent.

        Raises:
            ConventionInDoubt: If its outputs have an unusual meaning that the user did not declare.
        """
        from players.networks.reading import read_model
        from players.networks.validation.checks import settled
        from players.networks.validation.conventions import ConventionInDoubt

        file, run.last_file = run.last_file, None
        try:
            if file:
                settled(read_model(file, self._options, self._options["key"]), self._options, run_layout)
        except ConventionInDoubt:
            raise
        except Exception:  # Any other error is reported when that file itself is registered.
            return

    def _refusal(self, run: _Run, doubt: str) -> str:
        """Reject a training run's checkpoints, and return the error message to report for each of them.

        This is called when one checkpoint seems to use an output convention that the user did not declare, such as a
        value for the opponent. `doubt` is that checkpoint's error message. The entrants that this registration call has
        added to the run are deleted again, unless they have played.
        """
        removed = 0
        for name in run.added:
            with suppress(EntrantInUse), self._store.transaction():
                if remove_if_unplayed(self._store, name):
                    self._withdrawn.add(name)
                    removed += 1
        left = len(run.stored) + len(run.added) - removed
        if len(self._files[run.name]) > 1:
            doubt = (
                f"the run {run.name!r} must use one output convention (meaning of the policy and value) for all its "
                f"checkpoints, and one checkpoint was refused: {doubt}"
            )
        if removed:
            doubt += f"; removed the {plural(removed, 'entrant')} that this call had added to the run"
        if left:
            doubt += f"; that option also corrects the {plural(left, 'entrant')} already in {run.name!r}"
        return doubt

    def _correct(self, run: _Run, layout: Layout) -> None:
        """Make a training run's stored models interpret their outputs as the user's options declare.

        Only the models with the same kind of network and the same input encoding as `layout` are changed.
        """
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
