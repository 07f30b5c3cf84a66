"""Storing each registered network's run, position and attributes, as the whole set of registered paths shows them.

All of it is worked out again after every registration, so later files correct what was read from earlier ones,
and a call that was killed leaves nothing that the next one does not mend. What the user has given is never changed.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from arena.entrants.lineage.parents import guess_parents
from arena.entrants.lineage.readings import Origin, PathReading, run_names
from arena.entrants.lineage.series import Series, SeriesMember, find_series, read_paths
from arena.entrants.roster import set_generation
from records import naming
from records.db import checkpoints, entrants, runs
from records.db.attributes import Attributes
from records.db.checkpoints import Checkpoint
from records.db.database import Store
from records.db.entrants import Entrant
from records.db.lineage import RunPosition, position_of
from referee.support.suggestions import command

_RESTART_GAP_NS = 3600 * 10**9


def update_history(store: Store, arrivals: Collection[Path]) -> dict[str, str]:
    """Bring every entrant's lineage up to date with the registered paths.

    Args:
        store: The database.
        arrivals: The absolute paths that have just been registered.

    Returns:
        A sentence for the user about each run that is new because its positions were taken, by its first entrant.
    """
    with store.transaction():
        history = _History(store, set(arrivals))
        history.save()
        runs.forget_empty(store)
    guess_parents(store, history.runs_with_arrivals)
    return history.notes


class _History:
    """The lineage that the registered paths give, beside the stored one."""

    def __init__(self, store: Store, arrivals: set[Path]) -> None:
        self._store, self._arrivals = store, arrivals
        self._stored = {entrant.name: entrant for entrant in entrants.everyone(store)}
        self._checkpoints = checkpoints.every_checkpoint(store)
        self._readings = readings_of(self._checkpoints)
        # What an earlier release inferred stays as it is, until a file of that run is registered again.
        all_series = find_series(self._checkpoints, self._readings, self._stored)
        self._series = [each for each in all_series if any(m.checkpoint.stamp is not None for m in each.members)]
        self._own = _own_members(self._series)
        self._managed = {each.entrant for each in self._checkpoints if each.stamp is not None}
        self._managed |= {member.name for members in self._own.values() for member in members}
        self._positions: defaultdict[str, dict[RunPosition, str]] = defaultdict(dict)
        """By run, the entrant at each position that is taken so far."""
        arrived = {each.entrant for each in self._checkpoints if each.path in arrivals}
        for entrant in self._stored.values():
            is_fixed = entrant.name not in self._managed or (entrant.name not in arrived and _has_given_place(entrant))
            if is_fixed and entrant.run_name and (position := position_of(entrant)):
                self._positions[entrant.run_name][position] = entrant.name
        self._runs: dict[Series, str] = {}
        self._updated = {name: _without_inferences(self._stored[name]) for name in self._managed}
        self.notes: dict[str, str] = {}
        self._place_all()
        self._add_attributes()

    @property
    def runs_with_arrivals(self) -> set[str]:
        arrived = (self._updated.get(each.entrant) for each in self._checkpoints if each.path in self._arrivals)
        return {entrant.run_name for entrant in arrived if entrant and entrant.run_name}

    def save(self) -> None:
        with_variants = {name[:at] for name in self._stored for at, mark in enumerate(name) if mark in "@~"}
        for name, before in self._stored.items():
            if (entrant := self._updated.get(name, before)) != before:
                entrants.save(self._store, entrant)
                if name in with_variants and entrant.generation != before.generation:
                    set_generation(self._store, name, entrant.generation)

    def _place_all(self) -> None:
        kept = self._names_to_keep()
        given = {
            each.run_name for each in self._stored.values() if each.name not in self._managed or _has_given_run(each)
        }
        taken = {*kept.values(), *filter(None, given), *runs.names(self._store)}
        unnamed = [each for each in self._series if each not in kept and not each.restart_of and self._inferred(each)]
        named_origins = {origin for series in kept for origin in series.origins}
        fresh = run_names((each.origins[0] for each in unnamed if named_origins.isdisjoint(each.origins)), taken)
        taken |= {*fresh.values()}
        for series in self._series:
            by_given_run: defaultdict[str | None, list[SeriesMember]] = defaultdict(list)
            for member in self._own[series]:
                entrant = self._stored[member.name]
                by_given_run[entrant.run_name if _has_given_run(entrant) else None].append(member)
            for run, members in by_given_run.items():
                wanted = run or kept.get(series) or self._new_name(series, fresh, taken)
                self._runs[series] = self._place(series, members, wanted, taken)
                taken.add(self._runs[series])
            self._link_to_shared_start(series)
            self._note_older_later_files(series)

    def _inferred(self, series: Series) -> list[Entrant]:
        """The series' entrants whose run is not given."""
        return [each for member in self._own[series] if not _has_given_run(each := self._stored[member.name])]

    def _names_to_keep(self) -> dict[Series, str]:
        """A series keeps its entrants' run, unless they are in several, or it shares the run with another series."""
        claims = {
            series: {each.run_name for each in self._inferred(series) if each.run_name} for series in self._series
        }
        claimants = Counter(run for series, own in claims.items() for run in own if not series.restart_of)
        kept = {series: run for series, own in claims.items() if len(own) == 1 and claimants[run := min(own)] <= 1}
        for series, run in list(kept.items()):  # A pattern's `{run}` overrules a name that was inferred.
            if not all(run.startswith(naming.tidy(each.given_name)) for each in series.origins if each.given_name):
                del kept[series]
        for series, own in claims.items():
            # New files follow the rest of their series, if the user has put all of those into a run.
            given = [each for member in self._own[series] if _has_given_run(each := self._stored[member.name])]
            if given and not own:
                kept[series] = given[-1].run_name or ""
        return kept

    def _new_name(self, series: Series, fresh: Mapping[Origin, str], taken: set[str]) -> str:
        if series.restart_of in self._runs:
            return self._runs[series.restart_of]  # `_place` finds it taken, and numbers it.
        if sibling := next((each for each in self._runs if {*each.origins} & {*series.origins}), None):
            suffix = naming.settings_suffix(*series.search) if sibling.search != series.search else ""
            return naming.free_name(self._runs[sibling] + suffix, taken)
        return fresh.get(series.origins[0]) or run_names(series.origins[:1], taken)[series.origins[0]]

    def _place(self, series: Series, members: list[SeriesMember], wanted: str, taken: set[str]) -> str:
        """Put these members into the run `wanted`, or if that would mix two trainings, into `wanted (2)` and so on."""
        members = self._without_displaced(series, members, wanted)
        names = {member.position: member.name for member in members}
        stored_runs = {self._stored[member.name].run_name for member in self._own[series]}
        overwritten, earlier = set(), series.restart_of
        while earlier and any(member.checkpoint.path in self._arrivals for member in members):
            overwritten.add(self._runs.get(earlier))
            earlier = earlier.restart_of

        def is_free(run: str) -> bool:
            is_anothers = run != wanted and run in taken and run not in stored_runs and not _has_given_run(first)
            clashes = any(self._positions[run].get(position, name) != name for position, name in names.items())
            return not (is_anothers or clashes or run in overwritten)

        first = self._stored[min(members, key=lambda member: member.position).name]
        base = wanted if not series.restart_of else naming.without_copy_number(wanted)
        holders = ((self._positions[wanted].get(position, name), name) for position, name in names.items())
        if any(holder != name and self._stored[holder].model == self._stored[name].model for holder, name in holders):
            base = wanted = wanted + naming.settings_suffix(*series.search)  # The same weights, with other settings.
        run = wanted if is_free(wanted) else next(filter(is_free, (f"{base} ({copy})" for copy in count(2))))
        if run != wanted and run not in stored_runs:
            cause = f"another network has its place in the run {wanted!r}"
            if series.restart_of:
                cause = f"the training of {wanted!r} seems to have been restarted, as its counts repeat"
            self.notes[first.name] = f"{cause}, so it begins a new run, {run!r}"
        self._positions[run] |= names
        for member in members:
            placed = {"run_name": run, "generation": member.generation, "step": member.step}
            self._updated[member.name] = replace(self._updated[member.name], **placed)
        return run

    def _without_displaced(self, series: Series, members: list[SeriesMember], run: str) -> list[SeriesMember]:
        """Leave out of an established run a newcomer whose place the user has given to another entrant."""
        holders = {member.name: self._positions[run].get(member.position, member.name) for member in members}
        displaced = {name: holder for name, holder in holders.items() if holder != name}
        staying = [member for member in members if member.name not in displaced]
        is_established = any(self._stored[member.name].run_name == run for member in staying)
        if series.restart_of or not is_established or any(_has_given_run(self._stored[name]) for name in displaced):
            return members
        for name, holder in displaced.items():
            self.notes[name] = f"{holder!r} has its place in the run {run!r}, so it is in no run"
        return staying

    def _link_to_shared_start(self, series: Series) -> None:
        """If a run begins with weights that belong to another run, those are the parent of its first own checkpoint."""
        if not self._own[series]:
            return
        first = min(self._own[series], key=lambda member: member.position)
        before = [member for member in series.members if member.position < first.position and member.name != first.name]
        if before and "parent" not in ((entrant := self._updated[first.name]).given or ()):
            parent = self._stored[max(before, key=lambda member: member.position).name]
            self._updated[first.name] = replace(entrant, parent_identity=parent.identity, parent_is_guess=False)

    def _note_older_later_files(self, series: Series) -> None:
        """Warn if a run's first files are much newer than all the rest. A restart leaves that, but so does copying."""
        members = self._own[series]
        times = [member.checkpoint.written_at for member in members]
        if len(members) < 2 or not all(
            member.checkpoint.path in self._arrivals and member.checkpoint.written_at for member in members
        ):
            return
        split = times.index(max(times)) + 1
        if split < len(times) and min(times[:split]) - max(times[split:]) > _RESTART_GAP_NS:
            self.notes.setdefault(
                members[split].name,
                f"it and the later checkpoints of its run are older than the earlier ones; if a restart overwrote "
                f"those, separate the two trainings with {command('edit', members[split].name, run='OLD')} and so on",
            )

    def _add_attributes(self) -> None:
        found: defaultdict[str, Attributes] = defaultdict(dict)
        for checkpoint in reversed(self._checkpoints):  # An entrant's first file has the last word.
            found[checkpoint.entrant] |= checkpoint.saved | self._readings[checkpoint.path].attributes
        for name, entrant in self._updated.items():
            own = entrant.attributes or {}
            given = [
                field.removeprefix("attribute:") for field in entrant.given or () if field.startswith("attribute:")
            ]
            attributes = {key: value for key, value in found[name].items() if key not in given}
            self._updated[name] = replace(
                entrant, attributes=attributes | {key: own[key] for key in given if key in own} or None
            )


def readings_of(rows: Iterable[Checkpoint], more: Mapping[Path, str | None] | None = None) -> dict[Path, PathReading]:
    """Read the paths of these rows, and any further paths, each of which comes with its pattern."""
    patterns: dict[Path, str | None] = {}
    for path, pattern in (*((each.path, each.pattern) for each in rows), *(more or {}).items()):
        patterns[path] = pattern or patterns.get(path)
    return read_paths(patterns)


def _own_members(all_series: list[Series]) -> dict[Series, list[SeriesMember]]:
    """Give each entrant to one of the series that have it, in the order of their positions.

    A series that trained it comes before one that starts from it, and a folder of nothing but copies comes last.
    """
    homes = Counter(name for series in all_series for name in {member.name for member in series.members})
    claims: defaultdict[str, list[tuple[bool, bool, int, RunPosition, SeriesMember]]] = defaultdict(list)
    for number, series in enumerate(all_series):
        has_only_copies = all(homes[each.name] > 1 for each in series.members)
        first = min(series.members, key=lambda each: each.position).name
        for member in series.members:
            claims[member.name].append((has_only_copies, member.name == first, number, member.position, member))
    own: dict[Series, list[SeriesMember]] = {series: [] for series in all_series}
    for *_, number, _, member in (min(each, key=lambda claim: claim[:4]) for each in claims.values()):
        own[all_series[number]].append(member)
    return {series: sorted(members, key=lambda member: member.position) for series, members in own.items()}


def _has_given_run(entrant: Entrant) -> bool:
    return "run" in (entrant.given or ())


def _has_given_place(entrant: Entrant) -> bool:
    return _has_given_run(entrant) and not {"generation", "step"}.isdisjoint(entrant.given or ())


def _without_inferences(entrant: Entrant) -> Entrant:
    """The entrant with only what the user gave. A guessed parent stays, as `guess_parents` looks after those."""
    given, fields = entrant.given or (), {"run": "run_name", "generation": "generation", "step": "step"}
    entrant = replace(entrant, **{field: None for name, field in fields.items() if name not in given})
    return entrant if "parent" in given or entrant.parent_is_guess else replace(entrant, parent_identity=None)
