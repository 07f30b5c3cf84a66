"""Giving newly registered checkpoints their run and their step."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from pathlib import Path

from msgspec.structs import replace

from arena.base.errors import UsageError
from arena.base.option_types import as_names
from arena.entrants.events import FoundRun
from arena.entrants.options import LineageOptions
from records import entrants, lineage, naming, runs, weights
from records.entrants import Entrant
from records.places import Origin, Place, order_of, place_of, run_names
from records.store import Store
from referee.runtime.wording import command


class Placer:
    """Assigns checkpoint files to training runs, stored or new.

    Files with the same `Origin` share a run, unless the user gives one for them all.
    """

    def __init__(self, store: Store, files: Sequence[Path], given_run: str | None = None) -> None:
        self._given_run = given_run
        self._trained = entrants.trained_by(store)
        self._members = {run: [each.entrant for each in own] for run, own in _named_runs(store).items()}
        self._runs: dict[Origin, str] = {}
        plain_names: defaultdict[str, set[str]] = defaultdict(set)
        self._runs_in_names = set()
        for run, members in self._members.items():
            for member in members:
                if source := weights.source_of(store, member.model or ""):
                    path = naming.path_in(source)
                    self._runs.setdefault(place_of(path).origin, run)
                    plain_names[run].add(plain := next(naming.names_for(path)))
                    if member.name.startswith(naming.with_run(run, plain)):
                        self._runs_in_names.add(run)
        places = [place_of(file) for file in files]
        for place in places:
            if place.origin not in self._runs and (moved := self._moved_run(place.origin, places)):
                self._runs[place.origin] = moved
        new = dict.fromkeys(place.origin for place in places if place.origin not in self._runs)
        self._runs |= run_names(new, [*self._members, *runs.names(store)])
        for file in files:
            if its_run := self._run_of(file):
                plain_names[its_run].add(next(naming.names_for(file)))
        self._runs_in_names |= _sharing_a_name(plain_names) - self._members.keys()

    def run_in_name(self, source: Path) -> str | None:
        """The run that this file's name begins with, if any.

        A new run's names begin with it if another run's files are called the same. A stored run goes on as it began.
        """
        run = self._run_of(source)
        return run if run in self._runs_in_names else None

    def _run_of(self, source: Path) -> str | None:
        place = place_of(source)
        is_numbered = (place.generation, place.step) != (None, None)
        return self._given_run or (self._runs.get(place.origin) if is_numbered else None)

    def placed(self, entrant: Entrant, source: Path) -> Entrant:
        """The entrant with the run and step that its path gives.

        If its search settings differ from those of that run, it gets a run of its own.
        """
        place = place_of(source, entrant.generation)
        has_run = entrant.run_name or entrant.name in self._trained
        if entrant.run_name and entrant.step is None:
            return replace(entrant, step=place.step)
        if has_run or (place.generation, place.step) == (None, None):
            return entrant
        run = self._runs.get(place.origin) or place.origin.names()[0]
        if (members := self._members.get(run)) and _settings(members[0]) != _settings(entrant):
            run += naming.settings_suffix(*_settings(entrant))
        entrant = replace(entrant, run_name=run, step=place.step if entrant.step is None else entrant.step)
        self._members.setdefault(run, []).append(entrant)
        return entrant

    def _moved_run(self, origin: Origin, places: list[Place]) -> str | None:
        """The stored run that these files go on with, if its own folder is gone and they all come after it."""
        first = min(order_of(place.generation, place.step) for place in places if place.origin == origin)
        for before, run in self._runs.items():
            last = self._members.get(run, [])[-1:]
            is_later = all(order_of(each.generation, each.step) < first for each in last)
            if before.names()[0] == origin.names()[0] and is_later and not before.folder.exists():
                return run
        return None


def _sharing_a_name(names_by_run: Mapping[str, set[str]]) -> set[str]:
    uses = Counter(name for names in names_by_run.values() for name in names)
    return {run for run, names in names_by_run.items() if any(uses[name] > 1 for name in names)}


def _named_runs(store: Store) -> dict[str, list[lineage.Lineage]]:
    return {run: own for run, own in lineage.by_run(lineage.lineages(store)).items() if run}


def _settings(entrant: Entrant) -> tuple[int | None, str | None, str | None]:
    return entrant.sims, entrant.precision, entrant.tuning


def with_given_lineage(store: Store, entrant: Entrant, options: LineageOptions) -> Entrant:
    """The entrant with the run, the step, the parent and the tags that the user gives."""
    entrant = replace(
        entrant,
        run_name=options["run"] or entrant.run_name,
        step=entrant.step if options["step"] is None else options["step"],
        tags=tuple(dict.fromkeys([*(entrant.tags or ()), *as_names(options["tag"])])) or None,
    )
    if options["parent"] is None:
        return entrant
    if (parent := entrants.find(store, options["parent"])) is None:
        raise UsageError(f"the parent {options['parent']!r} is not an entrant; {command('players')} lists them")
    if parent.name == entrant.name:
        raise UsageError(f"{entrant.name!r} cannot be its own parent")
    return replace(entrant, parent_identity=parent.identity, parent_is_guess=False)


def last_steps(files: list[Path]) -> list[Path]:
    """Of each generation of each run, only the file with the last step."""
    places = {file: place_of(file) for file in files}
    last: dict[object, Path] = {}
    for file, place in sorted(places.items(), key=lambda each: order_of(each[1].generation, each[1].step)):
        last[file if place.generation is None else (place.origin, place.generation)] = file
    return sorted(last.values(), key=files.index)


def runs_among(store: Store, names: Set[str]) -> list[FoundRun]:
    """The runs that these entrants belong to, each with all its checkpoints."""
    return [
        FoundRun(
            run,
            len(own),
            sorted({each.entrant.generation for each in own if each.entrant.generation is not None}),
            sorted({each.entrant.step for each in own if each.entrant.step is not None}),
            own[0].parent,
            own[0].entrant.parent_is_guess,
        )
        for run, own in _named_runs(store).items()
        if any(each.entrant.name in names for each in own)
    ]
