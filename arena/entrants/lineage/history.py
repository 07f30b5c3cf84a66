"""Updating each registered network's stored training run, generation, step and attributes from checkpoint paths.

Everything is recomputed after every registration. Later files can therefore correct what was inferred from earlier
ones, and the next call repairs whatever an interrupted call left. Values that the user gave are never changed.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from arena.entrants import naming
from arena.entrants.lineage.parents import guess_parents
from arena.entrants.lineage.readings import Origin, PathReading, run_names
from arena.entrants.lineage.series import Series, SeriesMember, find_series, read_paths
from arena.entrants.roster import set_generation
from records.db import checkpoints, entrants, runs
from records.db.attributes import Attributes
from records.db.checkpoints import Checkpoint
from records.db.database import Store
from records.db.entrants import Entrant, free_name, without_copy_number
from records.db.lineage import RunPosition, position_of
from referee.support.suggestions import command

_RESTART_GAP_NS = 3600 * 10**9
"""The nanoseconds by which a run's first files must be newer than its later ones for a restart to be suspected."""


def update_history(store: Store, new_paths: Collection[Path]) -> dict[str, str]:
    """Recompute and store every entrant's training run, generation, step and parent from the checkpoint paths.

    Args:
        store: The database.
        new_paths: The absolute paths that have just been registered.

    Returns:
        Notes for the user, keyed by entrant name. For example, a note says that an entrant begins a new run because its
        generation and step were already taken.
    """
    with store.transaction():
        history = _History(store, set(new_paths))
        history.save()
        runs.forget_empty(store)
    guess_parents(store, history.runs_with_new_paths)
    return history.notes


class _History:
    """The training runs, generations and steps of all registered networks, recomputed from their checkpoint paths.

    `save` stores whatever has changed.

    Attributes:
        notes: Notes for the user, keyed by entrant name.
    """

    def __init__(self, store: Store, new_paths: set[Path]) -> None:
        self._store, self._new_paths = store, new_paths
        self._stored = {entrant.name: entrant for entrant in entrants.everyone(store)}
        self._checkpoints = checkpoints.every_checkpoint(store)
        self._readings = readings_of(self._checkpoints)
        # Rows made by a migration have no stamp. Their lineage is kept until a file of their run is registered again.
        all_series = find_series(self._checkpoints, self._readings, self._stored)
        self._series = [each for each in all_series if any(m.checkpoint.stamp is not None for m in each.members)]
        self._own = _own_members(self._series)
        self._managed = {each.entrant for each in self._checkpoints if each.stamp is not None}
        self._managed |= {member.name for members in self._own.values() for member in members}
        self._positions: defaultdict[str, dict[RunPosition, str]] = defaultdict(dict)
        """The name of the entrant at each (generation, step) that is taken, keyed by training run."""
        just_registered = {each.entrant for each in self._checkpoints if each.path in new_paths}
        for entrant in self._stored.values():
            is_fixed = entrant.name not in self._managed or (
                entrant.name not in just_registered and _has_given_position(entrant)
            )
            if is_fixed and entrant.run_name and (position := position_of(entrant)):
                self._positions[entrant.run_name][position] = entrant.name
        self._runs: dict[Series, str] = {}
        self._updated = {name: _without_inferences(self._stored[name]) for name in self._managed}
        self.notes: dict[str, str] = {}
        self._assign_runs()
        self._add_attributes()

    @property
    def runs_with_new_paths(self) -> set[str]:
        """The names of the runs that contain a checkpoint that has just been registered."""
        just_registered = (
            self._updated.get(each.entrant) for each in self._checkpoints if each.path in self._new_paths
        )
        return {entrant.run_name for entrant in just_registered if entrant and entrant.run_name}

    def save(self) -> None:
        with_variants = {name[:at] for name in self._stored for at, mark in enumerate(name) if mark in "@~"}
        for name, before in self._stored.items():
            if (entrant := self._updated.get(name, before)) != before:
                entrants.save(self._store, entrant)
                if name in with_variants and entrant.generation != before.generation:
                    set_generation(self._store, name, entrant.generation)

    def _assign_runs(self) -> None:
        """Choose a run name for every series (the checkpoints of one training), and assign its entrants to that run."""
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
                self._runs[series] = self._assign_run(series, members, wanted, taken)
                taken.add(self._runs[series])
            self._link_to_shared_start(series)
            self._note_older_later_files(series)

    def _inferred(self, series: Series) -> list[Entrant]:
        """Return the entrants in `series` (the checkpoints of one training) whose run name was not set by the user."""
        return [each for member in self._own[series] if not _has_given_run(each := self._stored[member.name])]

    def _names_to_keep(self) -> dict[Series, str]:
        """Return the run names in the database that are still valid, keyed by series (the checkpoints of one training).

        A name is valid if it matches one series exactly. It is dropped if the checkpoints that had the name turn out to
        come from two trainings, or if one training turns out to be stored under two names.
        """
        claims = {
            series: {each.run_name for each in self._inferred(series) if each.run_name} for series in self._series
        }
        claimants = Counter(run for series, own in claims.items() for run in own if not series.restart_of)
        kept = {series: run for series, own in claims.items() if len(own) == 1 and claimants[run := min(own)] <= 1}
        for series, run in list(kept.items()):  # The `{run}` field of a pattern overrides an inferred name.
            if not all(run.startswith(naming.tidy(each.given_name)) for each in series.origins if each.given_name):
                del kept[series]
        for series, own in claims.items():
            # If the user gave a run to all the earlier files of the series, new files join that run.
            given = [each for member in self._own[series] if _has_given_run(each := self._stored[member.name])]
            if given and not own:
                kept[series] = given[-1].run_name or ""
        return kept

    def _new_name(self, series: Series, fresh: Mapping[Origin, str], taken: set[str]) -> str:
        """Return the preferred run name for a series (the checkpoints of one training) that has no stored name.

        Args:
            series: The series.
            fresh: The names chosen for new runs, keyed by what each run's paths have in common.
            taken: The run names that are in use.
        """
        if series.restart_of in self._runs:
            return self._runs[series.restart_of]  # `_assign_run` sees that this name is taken, and adds a number.
        if sibling := next((each for each in self._runs if {*each.origins} & {*series.origins}), None):
            suffix = naming.settings_suffix(*series.search) if sibling.search != series.search else ""
            return free_name(self._runs[sibling] + suffix, taken)
        return fresh.get(series.origins[0]) or run_names(series.origins[:1], taken)[series.origins[0]]

    def _assign_run(self, series: Series, members: list[SeriesMember], wanted: str, taken: set[str]) -> str:
        """Assign checkpoints to the training run `wanted`, or to `wanted (2)` etc. if that would mix two trainings.

        Args:
            series: All the checkpoints that one training saved.
            members: The checkpoints to assign.
            wanted: The preferred run name.
            taken: The run names that are in use.

        Returns:
            The name of the run that was used.
        """
        members = self._without_position_clashes(series, members, wanted)
        names = {member.position: member.name for member in members}
        stored_runs = {self._stored[member.name].run_name for member in self._own[series]}
        overwritten, earlier = set(), series.restart_of
        while earlier and any(member.checkpoint.path in self._new_paths for member in members):
            overwritten.add(self._runs.get(earlier))
            earlier = earlier.restart_of

        def is_free(run: str) -> bool:
            is_anothers = run != wanted and run in taken and run not in stored_runs and not _has_given_run(first)
            clashes = any(self._positions[run].get(position, name) != name for position, name in names.items())
            return not (is_anothers or clashes or run in overwritten)

        first = self._stored[min(members, key=lambda member: member.position).name]
        base = wanted if not series.restart_of else without_copy_number(wanted)
        holders = ((self._positions[wanted].get(position, name), name) for position, name in names.items())
        if any(
            holder != name and _has_other_search(self._stored[holder], self._stored[name]) for holder, name in holders
        ):
            base = wanted = wanted + naming.settings_suffix(*series.search)
        run = wanted if is_free(wanted) else next(filter(is_free, (f"{base} ({copy})" for copy in count(2))))
        if run != wanted and run not in stored_runs:
            cause = f"another network has the same generation and step in the run {wanted!r}"
            if series.restart_of:
                cause = f"the training of {wanted!r} seems to have been restarted, as its generations or steps repeat"
            self.notes[first.name] = f"{cause}, so this checkpoint begins a new run, {run!r}"
        self._positions[run] |= names
        for member in members:
            fields = {"run_name": run, "generation": member.generation, "step": member.step}
            self._updated[member.name] = replace(self._updated[member.name], **fields)
        return run

    def _without_position_clashes(self, series: Series, members: list[SeriesMember], run: str) -> list[SeriesMember]:
        """Drop each checkpoint whose generation and step the user gave to another entrant of the training run.

        For example, `gen5.pt` is dropped if the user has declared another network to be generation 5 of `run`. A
        dropped checkpoint belongs to no run, and the user gets a note about it.

        Nothing is dropped unless the other checkpoints of this training (`series`) are already stored in `run`.

        Returns:
            The remaining `members`.
        """
        holders = {member.name: self._positions[run].get(member.position, member.name) for member in members}
        clashing = {name: holder for name, holder in holders.items() if holder != name}
        staying = [member for member in members if member.name not in clashing]
        is_established = any(self._stored[member.name].run_name == run for member in staying)
        if series.restart_of or not is_established or any(_has_given_run(self._stored[name]) for name in clashing):
            return members
        for name, holder in clashing.items():
            self.notes[name] = (
                f"{holder!r} has the same generation and step in the run {run!r}, so this checkpoint is in no run"
            )
        return staying

    def _link_to_shared_start(self, series: Series) -> None:
        """Set the parent of the first new checkpoint in `series`, if training started from another run's checkpoint.

        For example, if `b/gen0.pt` has the same weights as `a/gen9.pt`, that entrant becomes the parent of `b/gen1.pt`.
        """
        if not self._own[series]:
            return
        first = min(self._own[series], key=lambda member: member.position)
        before = [member for member in series.members if member.position < first.position and member.name != first.name]
        if before and "parent" not in ((entrant := self._updated[first.name]).given or ()):
            parent = self._stored[max(before, key=lambda member: member.position).name]
            self._updated[first.name] = replace(entrant, parent_identity=parent.identity, parent_is_guess=False)

    def _note_older_later_files(self, series: Series) -> None:
        """Add a warning if the first checkpoints of a run were written much later than all the rest.

        That happens when a restarted training overwrites the first files. Copying files can also cause it, so the run
        is not split automatically.
        """
        members = self._own[series]
        times = [member.checkpoint.written_at for member in members]
        if len(members) < 2 or not all(
            member.checkpoint.path in self._new_paths and member.checkpoint.written_at for member in members
        ):
            return
        split = len(times) - times[::-1].index(max(times))  # After the last of the newest, as file times can be equal.
        if split < len(times) and min(times[:split]) - max(times[split:]) > _RESTART_GAP_NS:
            self.notes.setdefault(
                members[split].name,
                "this file and the later checkpoints of its run are older than the earlier ones; if a restart "
                "overwrote the earlier ones, move each older checkpoint to another run, as in "
                f"{command('edit', members[split].name, run='OLD')}",
            )

    def _add_attributes(self) -> None:
        """Set each entrant's attributes from its paths and the values saved beside its weights, keeping those set by
        the user.
        """
        found: defaultdict[str, Attributes] = defaultdict(dict)
        for checkpoint in reversed(self._checkpoints):  # On a conflict, the entrant's first file wins.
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
    """Parse the paths of stored checkpoints together with any further paths.

    Args:
        rows: The stored checkpoints.
        more: Further absolute paths, each mapped to its `--pattern` or to None.

    Returns:
        The run, generation, step and attributes that each path gives, keyed by path.
    """
    patterns: dict[Path, str | None] = {}
    for path, pattern in (*((each.path, each.pattern) for each in rows), *(more or {}).items()):
        patterns[path] = pattern or patterns.get(path)
    return read_paths(patterns)


def _own_members(all_series: list[Series]) -> dict[Series, list[SeriesMember]]:
    """Assign each entrant to exactly one series, and return the members assigned to each series, in training order.

    A series is the sequence of checkpoints that one training job saved. The same weights can appear in several, as when
    `b/gen0.pt` is a copy of `a/gen9.pt`. The entrant then belongs to `a`, which produced the weights, and not to `b`,
    which started from them. A series whose checkpoints all appear in other series too has the lowest priority.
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


def _has_other_search(first: Entrant, second: Entrant) -> bool:
    """Return whether two entrants with the same generation and step differ in how they search, not in their training.

    That is assumed if they have the same weights, as when one checkpoint is registered with 100 and with 400
    simulations, or if they are played by different commands. The repeated generation and step then do not mean that
    training was restarted.
    """
    return first.sha256 == second.sha256 or first.command != second.command


def _has_given_run(entrant: Entrant) -> bool:
    return "run" in (entrant.given or ())


def _has_given_position(entrant: Entrant) -> bool:
    """Return whether the user set both the entrant's training run and its generation or step."""
    return _has_given_run(entrant) and not {"generation", "step"}.isdisjoint(entrant.given or ())


def _without_inferences(entrant: Entrant) -> Entrant:
    """Return a copy of the entrant without the run, generation, step and parent that were inferred from paths.

    Values that the user gave are kept. So is a parent guessed from the weights, which `guess_parents` updates.
    """
    given, fields = entrant.given or (), {"run": "run_name", "generation": "generation", "step": "step"}
    entrant = replace(entrant, **{field: None for name, field in fields.items() if name not in given})
    return entrant if "parent" in given or entrant.parent_is_guess else replace(entrant, parent_identity=None)
