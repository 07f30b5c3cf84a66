"""Grouping of registered checkpoints into *series*. This module stores nothing.

A series is the sequence of checkpoints that one training saved. If training is restarted and repeats earlier
generations or steps, a new series begins. `history` then assigns each series to a named training run.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from arena.entrants.lineage.layouts import infer_layout
from arena.entrants.lineage.patterns import PathPattern
from arena.entrants.lineage.readings import Origin, PathReading
from arena.entrants.registration.file_state import file_stamp
from records.db.checkpoints import Checkpoint
from records.db.entrants import Entrant
from records.db.lineage import RunPosition, order_of

SearchKey = tuple[int | None, str | None, str | None, tuple[str, ...]]
"""An entrant's simulations, precision, search constants and command.

Checkpoints that differ in any of these are put in different training runs.
"""


@dataclass(frozen=True, slots=True)
class SeriesMember:
    """One checkpoint in the sequence that a training saved.

    Attributes:
        checkpoint: The stored record of the checkpoint file.
        generation: The generation, as given by the user or read from the path.
        step: The training step, as given by the user or read from the path.
        restarts: The number of times that training had been restarted before this file, judging by dates in the paths.
    """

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
    """The checkpoints that one training saved, each with a different generation or step. A restart begins a new series.

    Attributes:
        origins: The locations of the files. There are several if the files were moved or copied.
        search: The search settings, or the program's command, that all its entrants share.
        members: The checkpoints. An entrant may also be in other series, as initial weights often are.
        restart_of: The earlier series whose files this one overwrote, if any.
    """

    origins: list[Origin]
    search: SearchKey
    members: list[SeriesMember] = field(default_factory=list)
    restart_of: "Series | None" = None

    @property
    def names_by_position(self) -> dict[RunPosition, str]:
        """The name of each member's entrant, keyed by generation and step."""
        return {member.position: member.name for member in self.members}


def read_paths(patterns: Mapping[Path, str | None]) -> dict[Path, PathReading]:
    """Parse checkpoint paths into runs, generations, steps and attributes.

    A path is parsed with its own pattern if it has one, or else with a matching pattern that was given for other files
    in the same folder. The layout of all other paths is inferred.

    Args:
        patterns: The `--pattern` of each absolute path, or None for a path that has none.
    """
    paths_by_text: defaultdict[str | None, list[Path]] = defaultdict(list)
    for path, text in patterns.items():
        paths_by_text[text].append(path)
    rest, by_pattern = paths_by_text.pop(None, []), dict[Path, PathReading]()
    for text, paths in paths_by_text.items():
        pattern = PathPattern(text or "")
        roots = {pattern.root_of(path) for path in paths if pattern.fields_of(path) is not None}
        later = [path for path in rest if pattern.fields_of(path) is not None and pattern.root_of(path) in roots]
        by_pattern |= pattern.read([*paths, *later])
    # A pattern with no counter only selects files and names attributes, so the order is still inferred.
    readings = infer_layout(path for path in patterns if path not in by_pattern or not by_pattern[path].is_ordered)
    for path, reading in by_pattern.items():
        readings.setdefault(path, reading).attributes.update(reading.attributes)
    return readings


def find_series(
    checkpoints: Iterable[Checkpoint], readings: Mapping[Path, PathReading], everyone: Mapping[str, Entrant]
) -> list[Series]:
    """Group checkpoints into series, one for each training. A checkpoint with no known order is left out.

    Args:
        checkpoints: The stored checkpoints.
        readings: The result of parsing each checkpoint's path.
        everyone: All stored entrants, keyed by name.

    Returns:
        The series, in the order in which they were first registered.
    """
    groups: defaultdict[tuple[Origin, SearchKey], list[SeriesMember]] = defaultdict(list)
    unordered: defaultdict[tuple[Origin, SearchKey], list[Checkpoint]] = defaultdict(list)
    for checkpoint in checkpoints:
        entrant, reading = everyone[checkpoint.entrant], readings[checkpoint.path]
        given, origin = entrant.given or (), reading.origin
        search = entrant.sims, entrant.precision, entrant.tuning, tuple(entrant.command or ())
        generation = entrant.generation if "generation" in given else reading.generation
        step = entrant.step if "step" in given else reading.step
        if (generation, step) != (None, None):
            origin = origin if reading.is_ordered else Origin(origin.folder, (origin.label,), origin.label)
            groups[origin, search].append(SeriesMember(checkpoint, generation, step, reading.restarts))
        elif checkpoint.stamp and "name" not in given:
            unordered[origin, search].append(checkpoint)
    ordered = {member.name for members in groups.values() for member in members}
    for key, versions in unordered.items():
        # The successive versions of a file such as `latest.pt` form a run, unless most are copies of numbered files.
        if len(versions) > 1 and sum(each.entrant in ordered for each in versions) < len(versions) / 2:
            groups[key] = [SeriesMember(each, None, number) for number, each in enumerate(versions, 1)]
    found = [series for key, members in groups.items() for series in _split_at_restarts(*key, members)]
    return _joined(sorted(found, key=lambda series: min(member.checkpoint.id for member in series.members)))


def holds_the_other(first: Mapping[RunPosition, str], second: Mapping[RunPosition, str]) -> bool:
    """Return whether one training run's checkpoints are a subset of the other's. An empty run gives False.

    Each argument maps a (generation, step) to an entrant's name. An entrant counts as shared only if it has the same
    generation and step in both runs.
    """
    return bool(first and second) and (first.items() <= second.items() or second.items() <= first.items())


def _split_at_restarts(origin: Origin, search: SearchKey, members: list[SeriesMember]) -> list[Series]:
    """Split the checkpoints from one location into sequences, starting a new one wherever training was restarted."""
    series, taken = Series([origin], search), dict[RunPosition, str]()
    found, furthest = [series], None
    for member in sorted(members, key=lambda each: (each.restarts, each.checkpoint.written_at, each.checkpoint.id)):
        is_repeat = taken.get(member.position, member.name) != member.name
        if furthest and (is_repeat or _begins_anew(member, series.members[-1], furthest)):
            # Move to the new series any of its first files, which went unnoticed because they repeated no position.
            since = series.members[series.members.index(furthest) + 1 :]
            early = [each for each in since if each.position < member.position and _came_after(each, furthest)]
            series.members = [each for each in series.members if each not in early]
            found.append(series := Series([origin], search, early, series))
            taken, furthest = series.names_by_position, None
        series.members.append(member)
        taken[member.position] = member.name
        furthest = member if furthest is None or member.position > furthest.position else furthest
    return found


def _came_after(member: SeriesMember, other: SeriesMember) -> bool:
    """Return whether the checkpoint `member` was added by a later registration call than the checkpoint `other`."""
    return member.checkpoint.registered_at > other.checkpoint.registered_at


def _begins_anew(member: SeriesMember, previous: SeriesMember, furthest: SeriesMember) -> bool:
    """Return whether a checkpoint shows that training was restarted, even though its generation and step are new.

    Any of these is a sign of a restart:

    - The dates in the paths show one.
    - The run's folder is a symbolic link, such as `latest/`, whose target has changed.
    - The numbering has gone back, say from step 900 to step 50, and the file of step 900 has been deleted.

    Args:
        member: The checkpoint.
        previous: The checkpoint of the same training that was written just before it.
        furthest: The checkpoint of the same training with the highest generation and step so far.
    """
    links = {member.checkpoint.linked_folder, previous.checkpoint.linked_folder}
    if member.restarts != previous.restarts or (len(links) > 1 and None not in links):
        return True
    # It is also a restart if the run position has gone back and the most advanced file has been deleted.
    has_gone_back = member.position < furthest.position and _came_after(member, furthest)
    return has_gone_back and bool(furthest.checkpoint.stamp) and not furthest.checkpoint.path.exists()


def _joined(found: list[Series]) -> list[Series]:
    """Merge the checkpoint sequences that are really one training run, whose folder was copied or moved."""
    joined: list[Series] = []
    by_entrant: defaultdict[str, list[Series]] = defaultdict(list)
    by_key: defaultdict[object, list[Series]] = defaultdict(list)
    for series in found:
        names_by_position, key = series.names_by_position, (series.origins[0].key, series.origins[0].names()[0])
        overlaps = Counter(each for member in series.members for each in by_entrant[member.name])
        copies = (
            each for each, _ in overlaps.most_common() if holds_the_other(each.names_by_position, names_by_position)
        )
        moved = (each for each in by_key[key] if _continues_after_a_move(series, each))
        if same := next(copies, None) or next(moved, None):
            same.members += series.members
            same.origins += series.origins
        else:
            joined.append(same := series)
            by_key[key].append(series)
        for member in series.members:
            by_entrant[member.name].append(same)
    return joined


def _continues_after_a_move(series: Series, earlier: Series) -> bool:
    """Return whether two sequences of checkpoints are one training whose folder was moved while it was in progress.

    For example, `earlier` ends at `old/gen5.pt`, that file has been moved to `new/gen5.pt`, and `series` begins at
    `new/gen6.pt`.
    """
    last, old, new = max(earlier.members, key=lambda each: each.position), earlier.origins[-1], series.origins[0]
    path, stamp = last.checkpoint.path, last.checkpoint.stamp
    if (series.search, new.key) != (earlier.search, old.key) or not stamp or not path.is_relative_to(old.folder):
        return False
    # A move keeps a file's size and modification time.
    is_moved = not path.exists() and file_stamp(new.folder / path.relative_to(old.folder))[:2] in (
        each[:2] for each in stamp
    )
    return is_moved and last.position < min(series.names_by_position)
