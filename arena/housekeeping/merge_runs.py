"""Bringing in another database's training runs: their losses, their checkpoints and which generations are theirs."""

import shutil
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path

from records import entrants, runs
from records.files import atomic_file
from records.runs import Run
from records.store import Store


def free_names(name: str) -> Iterator[str]:
    """The name, and then the others that it may arrive under."""
    return (name if copy == 1 else f"{name} ({copy})" for copy in count(1))


def merge_runs(
    store: Store, source: Store, names: Mapping[str, str], trust: bool
) -> tuple[list[str], dict[Path, Path]]:
    """Returns the runs that are new or got further, and by its place here each checkpoint that should follow."""
    merged, checkpoints, lineage = [], {}, entrants.lineage(source)
    for theirs in runs.every_run(source):
        candidates = ((name, runs.find(store, name)) for name in free_names(theirs.name))
        name, ours = next((name, ours) for name, ours in candidates if ours is None or _is_same(ours, theirs))
        is_further = ours is None or (len(theirs.losses) > len(ours.losses) and set(ours.losses) <= set(theirs.losses))
        if is_further and not store.is_running(runs.lock_name(name)):
            init = theirs.settings.get("init")
            runs.save(store, name, theirs.settings | {"init": names.get(init or "", init)}, theirs.parameters)
            if theirs.losses:
                runs.add_losses(store, name, theirs.losses)
            if theirs.name in runs.finished_runs(source):
                runs.set_finished(store, name)
            merged.append(name)
            # Resuming a run of somebody's own class imports that class.
            if trust or not theirs.settings.get("network_class"):
                checkpoints[runs.checkpoint_path(store, name)] = runs.checkpoint_path(source, theirs.name)
        for generation in runs.generations(source, theirs.name):
            runs.add_generation(store, name, names[generation.name], names.get(lineage[generation.name][1] or ""))
    return merged, {here: there for here, there in checkpoints.items() if there.is_file()}


def runs_only_here(store: Store, source: Store) -> set[str]:
    """The names of our runs, but for those that the source has too."""
    theirs = {run.name: run for run in runs.every_run(source)}
    return {run.name for run in runs.every_run(store) if run.name not in theirs or not _is_same(run, theirs[run.name])}


def _is_same(ours: Run, theirs: Run) -> bool:
    """Two runs never share even their first losses, which have a time."""
    return ours.losses[:1] == theirs.losses[:1] and ours.settings.get("seed") == theirs.settings.get("seed")


def copy_checkpoint(there: Path, here: Path) -> None:
    with there.open("rb") as original, atomic_file(here) as copy:
        shutil.copyfileobj(original, copy)
