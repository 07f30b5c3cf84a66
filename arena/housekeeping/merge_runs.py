"""Merging another database's training runs: their losses, training checkpoints and generations.

Runs are matched by their loss histories, which include elapsed times, rather than by name.
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from arena.housekeeping.merge_lineage import name_runs
from records.db import entrants, runs
from records.db.database import Store
from records.db.entrants import free_name
from records.db.runs import Run
from records.files.writing import atomic_file
from records.transfer.snapshot import Snapshot
from records.trust import StoredCode
from referee.support.errors import ArenaError


class RunMerger:
    """Matches the source database's training runs to the destination's, and stores them. Use it in a transaction.

    A source run that is an earlier or equal state of a destination run is skipped, and a later state replaces the
    destination run. Any other run is added as a new run, even if the two histories start the same.

    Attributes:
        merged: The names of the runs that were added or extended.
        replaced_files: The destination's superseded training checkpoints, to be deleted after the merge commits.
    """

    def __init__(self, store: Store, snapshot: Snapshot, trust: bool) -> None:
        self._store, self._source, self._checkpoints, self._trust = store, snapshot.store, snapshot.checkpoints, trust
        self._ours = {run.name: run for run in runs.every_run(store)}
        self._theirs = {run.name: run for run in runs.every_run(self._source)}
        self._names = self._choose_names()
        self.merged: list[str] = []
        self.replaced_files: list[Path] = []

    def names_of_all_runs(self) -> dict[str, str]:
        """Map the name of each training run in the source database to its name in the destination.

        This covers both the runs made by `train` and those inferred from registered checkpoints.
        """
        return name_runs(self._store, self._source, self._names)

    def generation_names(self) -> dict[str, str]:
        """Return the new names of the entrants whose training run is renamed by the merge, keyed by their old names.

        For example, if the run `net` becomes `net (2)`, its generation 3 is renamed from `net-3` to `net (2)-3`.
        """
        return {
            generation.name: name + generation.name.removeprefix(their_name)
            for their_name, name in self._names.items()
            for generation in runs.generations(self._source, their_name)
            if name != their_name and generation.name == f"{their_name}-{generation.generation}"
        }

    def will_need(self, entrant: str) -> bool:
        """Return whether an entrant name must stay free for a future generation of a training run in this database.

        For example, `net-7` must stay free if the run `net` is in the destination database and not in the source.
        """
        run, _, number = entrant.rpartition("-")
        return run in self._ours and run not in self._names.values() and number.isdecimal()

    def merge(self, entrant_names: Mapping[str, Sequence[str]]) -> None:
        """Store the source database's training runs.

        `entrant_names` maps each entrant's name in the source to its names in the destination.
        """
        names = {old: new[0] for old, new in entrant_names.items()}
        by_identity = {each.identity: names[each.name] for each in entrants.everyone(self._source)}
        for their_name, name in self._names.items():
            theirs, ours = self._theirs[their_name], self._ours.get(name)
            if ours is None or len(theirs.losses) > len(ours.losses):
                self._store_history(theirs, name, names)
                self._take_checkpoint(theirs, name)
            elif len(theirs.losses) == len(ours.losses) and not runs.checkpoint_path(self._store, name).exists():
                self._take_checkpoint(theirs, name)
            for generation in runs.generations(self._source, their_name):
                parent = by_identity.get(generation.parent_identity or "")
                runs.add_generation(self._store, name, names[generation.name], parent)

    def _choose_names(self) -> dict[str, str]:
        """Map the name of each source run that was made by `train` to its name in the destination database.

        Longer runs are matched first, and each destination run is replaced by at most one source run.
        """
        names: dict[str, str] = {}
        for theirs in sorted(self._theirs.values(), key=lambda run: -len(run.losses)):
            ours = sorted(self._ours.values(), key=lambda run: (run.name != theirs.name, -len(run.losses)))
            same = [run.name for run in ours if _begins_with(run, theirs)]
            behind = [run.name for run in ours if self._can_replace(run, theirs) and run.name not in names.values()]
            taken = {*entrants.run_names(self._store), *names.values(), *self._theirs.keys() - {theirs.name}}
            names[theirs.name] = next(iter(same + behind), None) or free_name(theirs.name, taken)
        return {name: names[name] for name in self._theirs}

    def _can_replace(self, ours: Run, theirs: Run) -> bool:
        """Return whether the source run `theirs` continues the destination run `ours` and may replace it.

        The destination's training checkpoint cannot resume from the source's later generations. So if the destination
        has a checkpoint, the source must have a usable one to replace it.
        """
        has_own = runs.checkpoint_path(self._store, ours.name).exists()
        return _begins_with(theirs, ours) and (self._checkpoint_of(theirs) is not None or not has_own)

    def _checkpoint_of(self, theirs: Run) -> IO[bytes] | None:
        """Open the training checkpoint of a run in the source database. Return None if it is missing or untrusted.

        Resuming a custom network's run imports the network's class, so that checkpoint requires `--trust`.
        """
        file = self._checkpoints.get(runs.checkpoint_path(self._source, theirs.name).name)
        return file if self._trust or not theirs.settings.get("network_class") else None

    def _store_history(self, theirs: Run, name: str, entrant_names: Mapping[str, str]) -> None:
        """Store the settings and losses of a training run from the source database, under the run name `name`."""
        if self._store.is_running(runs.lock_name(name)):
            raise ArenaError(f"nothing was merged, as the training run {name!r} is running; wait for it, or stop it")
        init = theirs.settings.get("init")
        runs.save(self._store, name, theirs.settings | {"init": entrant_names.get(init or "", init)}, theirs.parameters)
        if theirs.losses:
            runs.add_losses(self._store, name, theirs.losses)
        if theirs.name in runs.finished_runs(self._source):
            runs.set_finished(self._store, name)
        self.merged.append(name)

    def _take_checkpoint(self, theirs: Run, name: str) -> None:
        """Copy a source run's training checkpoint, unless it is unavailable or the run `name` is being trained."""
        if (there := self._checkpoint_of(theirs)) is None or self._store.is_running(runs.lock_name(name)):
            return
        if name in self._ours:
            self.replaced_files.append(runs.checkpoint_path(self._store, name))
        if source := theirs.settings.get("network_class"):
            self._store.consent.require(
                {name: [StoredCode.of_class(source, theirs.settings.get("class_args") or "{}")]}
            )
        self._store.remove_on_rollback(here := runs.change_checkpoint_path(self._store, name))
        with atomic_file(here) as copy:
            there.seek(0)
            shutil.copyfileobj(there, copy)


def _begins_with(run: Run, earlier: Run) -> bool:
    """Return whether the training run `run` equals or continues `earlier`, judging by seeds and loss histories.

    If `earlier` has no losses yet, the names are compared instead of the losses.
    """
    if run.settings.get("seed") != earlier.settings.get("seed"):
        return False
    return run.losses[: len(earlier.losses)] == earlier.losses if earlier.losses else run.name == earlier.name
