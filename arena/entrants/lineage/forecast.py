"""Prediction of checkpoints' training runs from their paths, before the checkpoints are registered.

The prediction is used to name the new entrants, and to show the user how the paths were interpreted, as a pattern such
as `{run}/step_{step}.pt`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from arena.entrants import naming
from arena.entrants.lineage.history import readings_of
from arena.entrants.lineage.patterns import written_as_patterns
from arena.entrants.lineage.readings import Origin, PathReading, run_names
from records.db import checkpoints, entrants
from records.db.database import Store
from records.db.lineage import order_of


class Forecast:
    """The predicted runs, generations and steps of checkpoint files that are about to be registered.

    The new paths are analysed together with those that are already in the database.

    Args:
        store: The database.
        files: The checkpoint files to be registered.
        pattern: The user's `--pattern`, if any.
        given_run: The user's `--run`, if any.
    """

    def __init__(self, store: Store, files: Sequence[Path], pattern: str | None, given_run: str | None) -> None:
        self._paths, self._given_run = [naming.absolute(file) for file in files], given_run
        stored = checkpoints.every_checkpoint(store)
        self._readings = readings_of(stored, dict.fromkeys(self._paths, pattern))
        everyone = {entrant.name: entrant for entrant in entrants.everyone(store)}
        # A folder that is registered both as networks and as programs is known by the networks' run.
        stored.sort(key=lambda each: everyone[each.entrant].command is not None)
        self._runs: dict[Origin, str] = {}
        self._runs_in_names: set[str] = set()
        plain_names: defaultdict[str, set[str]] = defaultdict(set)
        homes = Counter(name for name, _ in {(each.entrant, self._readings[each.path].origin) for each in stored})
        for checkpoint in stored:  # An entrant with files in several origins cannot identify an origin's run.
            if homes[checkpoint.entrant] == 1 and (run := everyone[checkpoint.entrant].run_name):
                self._runs.setdefault(self._readings[checkpoint.path].origin, run)
                plain_names[run].add(plain := next(naming.names_for(checkpoint.path)))
                if checkpoint.entrant.startswith(naming.with_run(run, plain)):
                    self._runs_in_names.add(run)
        old_runs = set(plain_names)
        origins = dict.fromkeys(each.origin for each in map(self.reading, self._paths) if each.is_ordered)
        self._runs |= run_names((origin for origin in origins if origin not in self._runs), entrants.run_names(store))
        for path in self._paths:
            if run := self.run_of(path):
                plain_names[run].add(next(naming.names_for(path)))
        self._runs_in_names |= _sharing_a_name(plain_names) - old_runs

    def reading(self, file: Path) -> PathReading:
        return self._readings[naming.absolute(file)]

    def run_of(self, file: Path) -> str | None:
        """Return the name of the training run that a file is expected to join, or None if none is given or inferred."""
        reading = self.reading(file)
        return self._given_run or (self._runs.get(reading.origin) if reading.is_ordered else None)

    def run_in_name(self, file: Path) -> str | None:
        """Return the name of the training run to put before this file's entrant name, or None for no prefix.

        For example, `a/gen1.pt` and `b/gen1.pt` would both be called `gen1`, so they become `a-gen1` and `b-gen1`. A
        run that is already in the database uses the prefix only if its stored entrants do.
        """
        run = self.run_of(file)
        return run if run in self._runs_in_names else None

    def patterns(self, files: Iterable[Path]) -> list[str]:
        """Return patterns such as `{run}/step_{step}.pt` that show how the files' paths were interpreted.

        Files whose training order is unknown are ignored.
        """
        readings = {naming.absolute(file): self.reading(file) for file in files}
        return written_as_patterns(
            {path: each for path, each in readings.items() if each.is_ordered and each.placeholders}
        )

    def uncertain(self, files: Iterable[Path]) -> dict[Path, PathReading]:
        """Return the parse result of each file that seems to be numbered, but whose training order is ambiguous.

        The results are keyed by absolute path.
        """
        return {naming.absolute(file): each for file in files if (each := self.reading(file)).is_uncertain}


def last_steps(files: list[Path], pattern: str | None) -> list[Path]:
    """Keep only the last checkpoint of each generation of each training run.

    For example, `gen3/step200.pt` is kept and `gen3/step100.pt` is dropped. Files with no generation are all kept.
    """
    readings = readings_of([], {naming.absolute(file): pattern for file in files})
    last: dict[object, Path] = {}
    of_files = {file: readings[naming.absolute(file)] for file in files}
    for file, reading in sorted(of_files.items(), key=lambda each: order_of(each[1].generation, each[1].step)):
        last[file if reading.generation is None else (reading.origin, reading.generation)] = file
    kept = set(last.values())
    return [file for file in files if file in kept]


def _sharing_a_name(names_by_run: Mapping[str, set[str]]) -> set[str]:
    """Return the training runs that have an entrant name in common with another training run."""
    uses = Counter(name for names in names_by_run.values() for name in names)
    return {run for run, names in names_by_run.items() if any(uses[name] > 1 for name in names)}
