"""Grouping registered checkpoints into series, each of which is one execution of one training. Nothing is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from arena.entrants.lineage.layouts import infer_layout
from arena.entrants.lineage.patterns import PathPattern
from arena.entrants.lineage.readings import Origin, Reading
from records.checkpoints import Checkpoint
from records.entrants import Entrant
from records.lineage import RunPosition, order_of

SearchKey = tuple[int | None, str | None, str | None]
"""An entrant's simulations, precision and tuning. Checkpoints that differ in these are in different runs."""


@dataclass(frozen=True, slots=True)
class Member:
    """A checkpoint of a series, with the generation and step that its path or the user gives."""

    checkpoint: Checkpoint
    generation: int | None
    step: int | None
    restarts: int = 0

    @property
    def name(self) -> str:
        return self.checkpoint.entrant

    @property
    def position(self) -> RunPosition:
        return order_of(self.generation, self.step)


@dataclass(slots=True, eq=False)
class Series:
    """Checkpoints with different positions that were saved by one training.

    Attributes:
        origins: Where its files lie. It has several if they were moved or copied.
        search: Its entrants' search settings.
        members: Its checkpoints. An entrant may be in other series too, as initial weights often are.
        restart_of: The series whose files it overwrote.
    """

    origins: list[Origin]
    search: SearchKey
    members: list[Member] = field(default_factory=list)
    restart_of: "Series | None" = None

    @property
    def placements(self) -> dict[RunPosition, str]:
        return {member.position: member.name for member in self.members}


def read_paths(patterns: Mapping[Path, str | None]) -> dict[Path, Reading]:
    """Read each path by its pattern, or else by one that was given for its folder, or else by inference."""
    paths_by_text: defaultdict[str | None, list[Path]] = defaultdict(list)
    for path, text in patterns.items():
        paths_by_text[text].append(path)
    rest, by_pattern = paths_by_text.pop(None, []), dict[Path, Reading]()
    for text, paths in paths_by_text.items():
        pattern = PathPattern(text or "")
        roots = {pattern.root_of(path) for path in paths if pattern.fields_of(path) is not None}
        later = [path for path in rest if pattern.fields_of(path) is not None and pattern.root_of(path) in roots]
        by_pattern |= pattern.read([*paths, *later])
    # A pattern with no counter only chooses files and names attributes.
    readings = infer_layout(path for path in patterns if path not in by_pattern or not by_pattern[path].is_ordered)
    for path, reading in by_pattern.items():
        readings.setdefault(path, reading).attributes.update(reading.attributes)
    return readings


def find_series(
    checkpoints: Iterable[Checkpoint], readings: Mapping[Path, Reading], everyone: Mapping[str, Entrant]
) -> list[Series]:
    """Return the series that these checkpoints form, oldest first. One with no known order is in none."""
    groups: defaultdict[tuple[Origin, SearchKey], list[Member]] = defaultdict(list)
    unordered: defaultdict[tuple[Origin, SearchKey], list[Checkpoint]] = defaultdict(list)
    for checkpoint in checkpoints:
        entrant, reading = everyone[checkpoint.entrant], readings[checkpoint.path]
        given, origin, search = entrant.given or (), reading.origin, (entrant.sims, entrant.precision, entrant.tuning)
        generation = entrant.generation if "generation" in given else reading.generation
        step = entrant.step if "step" in given else reading.step
        if (generation, step) != (None, None):
            origin = origin if reading.is_ordered else Origin(origin.folder, (origin.label,), origin.label)
            groups[origin, search].append(Member(checkpoint, generation, step, reading.restarts))
        elif checkpoint.stamp and "name" not in given:
            unordered[origin, search].append(checkpoint)
    ordered = {member.name for members in groups.values() for member in members}
    for key, versions in unordered.items():
        # A `latest.pt` that is overwritten again and again is a run, unless it is only a copy of numbered files.
        if len(versions) > 1 and ordered.isdisjoint(each.entrant for each in versions):
            groups[key] = [Member(each, None, number) for number, each in enumerate(versions, 1)]
    found = [series for key, members in groups.items() for series in _split_at_restarts(*key, members)]
    return _joined(sorted(found, key=lambda series: min(member.checkpoint.id for member in series.members)))


def are_one_run(ours: Mapping[RunPosition, str], theirs: Mapping[RunPosition, str]) -> bool:
    """Whether two runs, each given as the network at each position, are the same one.

    They must agree wherever both have a network, and share one. Sharing only their first is not enough, since several
    runs may start from the same weights, unless that is all that one of them has.
    """
    shared = ours.keys() & theirs.keys()
    if not shared or any(ours[position] != theirs[position] for position in shared):
        return False
    return len(shared) == min(len(ours), len(theirs)) or max(shared) > min(*ours, *theirs)


def _split_at_restarts(origin: Origin, search: SearchKey, members: list[Member]) -> list[Series]:
    """Begin a new series whenever a file arrives for a position that another network already has."""
    found, taken = [Series([origin], search)], dict[RunPosition, str]()
    for member in sorted(members, key=lambda each: (each.restarts, each.checkpoint.written_at, each.checkpoint.id)):
        if found[-1].members and member.restarts != found[-1].members[-1].restarts:
            found.append(Series([origin], search, [], found[-1]))
            taken = {}
        if taken.setdefault(member.position, member.name) != member.name:
            before = found[-1]
            # The restart may have begun with positions that the old run had no files for.
            furthest = max(before.members, key=lambda each: each.position)
            since = before.members[before.members.index(furthest) + 1 :]
            early = [
                each
                for each in since
                if each.position < member.position and each.checkpoint.registered_at > furthest.checkpoint.registered_at
            ]
            before.members = [each for each in before.members if each not in early]
            found.append(Series([origin], search, early, before))
            taken = found[-1].placements | {member.position: member.name}
        found[-1].members.append(member)
    return found


def _joined(found: list[Series]) -> list[Series]:
    """Join the series that are one run whose folder was copied or moved."""
    joined: list[Series] = []
    by_entrant: defaultdict[str, list[Series]] = defaultdict(list)
    by_name: defaultdict[str, list[Series]] = defaultdict(list)
    for series in found:
        placements, name = series.placements, series.origins[0].names()[0]
        overlaps = Counter(each for member in series.members for each in by_entrant[member.name])
        copies = (each for each, _ in overlaps.most_common() if are_one_run(each.placements, placements))
        moved = (each for each in by_name[name] if _continues_after_a_move(series, each))
        if same := next(copies, None) or next(moved, None):
            same.members += series.members
            same.origins += series.origins
        else:
            joined.append(same := series)
            by_name[name].append(series)
        for member in series.members:
            by_entrant[member.name].append(same)
    return joined


def _continues_after_a_move(series: Series, earlier: Series) -> bool:
    """Whether the earlier series, which has the same name, has lost its folder and ends before this one begins."""
    is_alike = (series.search, series.origins[0].key[1:]) == (earlier.search, earlier.origins[-1].key[1:])
    return is_alike and not earlier.origins[-1].folder.exists() and max(earlier.placements) < min(series.placements)
