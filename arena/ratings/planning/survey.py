"""Planning `rate --minutes`: which checkpoints to rate first when time is short, and which regressions to check.

This is called a *survey*. A *fall* is an apparent drop in Elo from a checkpoint's nearest rated ancestor. A trend is
best measured by evenly spaced checkpoints with a rough rating each. Spreading the same games over every checkpoint
would give ratings that rest on a few wins, whose errors are far from Gaussian. So a survey works in stages, each of
which halves the spacing. See docs/best.md.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from arena.ratings.fit.model import ELO
from arena.ratings.planning.goal import Goal, Pairing
from arena.ratings.tables.table import RatingTable
from arena.ratings.trends.generations import FALSE_FLAGS

_ROUGH_ERROR = 80.0
"""The margin of error, in Elo, that `rate --minutes` aims at in all stages except the last. It takes about 70 games."""
_FIRST_POINTS = 8
"""The most checkpoints of one training run that a time-limited rating covers in its first stage."""
_MIN_FALL, _SUSPICIOUS, _LIKELY = 60.0, 0.06, 0.005
"""The thresholds for investigating a checkpoint that looks weaker than its nearest rated ancestor.

The two get more games if the drop is at least `_MIN_FALL` Elo and its one-sided p-value is below `_SUSPICIOUS`. If the
p-value is below `_LIKELY`, some unrated checkpoints between the two are rated as well.
"""
_SAFETY = 10
"""The safety factor on the p-value at which an apparent regression stops getting more games.

Games continue until the p-value is this many times smaller than `arena generations` needs to flag the regression. The
flag then survives the noise of further games.
"""
_CHECK_PAIRS, _PROBES = 20, 3
"""The game pairs that one round spends on checking a drop in Elo, and the number of checkpoints tried in between.

For example, if gen16 looks weaker than gen8, the two play `_CHECK_PAIRS` pairs. If the drop is probably real, they play
twice as many, and `_PROBES` unrated checkpoints between them play both.
"""


def survey_stages(goal: Goal, runs: Sequence[Sequence[str]]) -> list[Goal]:
    """Split a rating goal into stages, each of which rates more closely spaced checkpoints. The last is `goal` itself.

    Every run has about the same number of checkpoints in a stage, including its first and its last. A target that is in
    no run is in every stage.

    Args:
        goal: The whole goal.
        runs: Each run's checkpoints, in order. Any that are not targets are ignored.
    """
    targets = set(goal.targets)
    runs = [own for run in runs if (own := [name for name in run if name in targets])]
    stages, points = [], _FIRST_POINTS
    while True:
        skipped = {name for run in runs for name in run} - {name for run in runs for name in _thinned(run, points)}
        chosen = [name for name in goal.targets if name not in skipped]
        stages.append(replace(goal, targets=chosen, error=max(goal.error, _ROUGH_ERROR)))
        if not skipped:
            return stages if stages[-1].error == goal.error else [*stages, goal]
        points *= 2


def games_to_rate(goal: Goal, table: RatingTable | None) -> float:
    """Return a rough forecast of the games that a goal still needs, without planning them."""
    needed = 4 * (1.96 * ELO / goal.error) ** 2  # A game between equals has a Fisher information of ¼.
    played = {row.name: row.games for row in table.rows} if table else {}
    return sum(max(needed - played.get(name, 0), 0) for name in goal.targets) / 2


def _thinned(run: Sequence[str], points: int) -> list[str]:
    """Return every 2ᵏ-th checkpoint and the last, for the smallest k that gives at most `points` besides the last."""
    stride = 1
    while len(run) > stride * points:
        stride *= 2
    return [*run[::stride], run[-1]]


def among_rated(goal: Goal, rated: Set[str]) -> Goal:
    """Return a copy of the goal whose opponents all have a roughly known strength.

    An opponent is kept if it is in `rated` (the entrants that have games) or has a guessed Elo. If an entrant's
    predecessor is dropped, the nearest remaining ancestor replaces it: without gen2, gen3's predecessor becomes gen1.

    If fewer than two entrants would be left to play, the goal is returned unchanged.
    """
    opponents = [name for name in goal.opponents if name in rated or name in goal.guesses]
    narrowed = replace(goal, opponents=opponents)
    if len(narrowed.entrants) < 2:
        return goal
    present = {*narrowed.entrants, *rated}
    paths = {name: _path_back(name, goal.predecessors, present) for name in narrowed.entrants}
    return replace(narrowed, predecessors={name: path[-1] for name, path in paths.items() if path})


def kept_connected(
    pairs: Mapping[Pairing, int], goal: Goal, table: RatingTable | None, pending: Mapping[Pairing, int]
) -> Counter[Pairing]:
    """Return the planned games, with a new opponent for any entrant that they would leave unconnected to the rest.

    The time may be up after any batch, and entrants that had only met each other could then not be compared with the
    rest. The new opponent is the entrant's nearest ancestor in the main connected group, or else any member of that
    group that is being rated.

    Args:
        pairs: The pairs of the next batch.
        goal: The whole goal.
        table: The ratings so far, or None if there are no games.
        pending: The pairs in play.
    """
    if not goal.targets:
        return Counter(pairs)
    groups = DisjointSet([*goal.entrants, *(table.names if table else ())])
    leaders: dict[int, str] = {}
    for name, group in zip(table.names, table.groups, strict=True) if table else ():
        groups.merge(name, leaders.setdefault(group, name))
    for pairing in pending:
        if all(name in groups for name in pairing):
            groups.merge(*pairing)
    targets, kept = set(goal.targets), Counter[Pairing]()
    main, outside = max(goal.targets, key=groups.subset_size), []
    for pairing, count in pairs.items():
        if targets.isdisjoint(pairing) or any(groups.connected(name, main) for name in pairing):
            groups.merge(*pairing)
            kept[pairing] += count
        else:
            outside.append((pairing, count))
    for (first, second), count in outside:
        if groups.subset_size(main) == 1:
            main = first if first in targets else second
        if not (groups.connected(first, main) or groups.connected(second, main)):
            first = first if first in targets else second
            path = _path_back(first, goal.predecessors, groups.subset(main) & targets)
            second = path[-1] if path else main
        groups.merge(first, second)
        kept[first, second] += count
    return kept


def _path_back(name: str, parents: Mapping[str, str], present: Set[str]) -> list[str]:
    """Follow an entrant's parents back to the nearest ancestor that is in `present`, and return the names on the way.

    For example, from gen4 with only gen1 present, the result is `["gen3", "gen2", "gen1"]`. It is empty if no ancestor
    is present.
    """
    path = {name: None}
    while (name := parents.get(name, name)) not in path:
        path[name] = None
        if name in present:
            return list(path)[1:]
    return []


def checks_of_falls(
    table: RatingTable, parents: Mapping[str, str], playable: Set[str], pending: Mapping[Pairing, int]
) -> Iterator[dict[Pairing, int]]:
    """Yield the game pairs that would check each apparent regression, starting with the most significant.

    A checkpoint that looks weaker than its nearest rated ancestor plays that ancestor. If the fall is likely, some
    checkpoints between them play both, which narrows it down to one step.

    Args:
        table: The ratings so far.
        parents: The parent of each checkpoint that may be checked.
        playable: The entrants that can play.
        pending: The game pairs in play. A regression is not checked again until its last check has been counted.
    """
    group = dict(zip(table.names, table.groups, strict=True))
    paths = {name: _path_back(name, parents, group.keys()) for name in parents if name in group and name in playable}
    steps = [(name, path[-1]) for name, path in paths.items() if path and path[-1] in playable]
    if not (steps := [(name, before) for name, before in steps if group[name] == group[before]]):
        return
    gains, settled = table.differences(steps), FALSE_FLAGS / len(parents) / _SAFETY
    for k in gains.chance_positive.argsort(kind="stable"):
        (name, before), p_value = steps[k], gains.chance_positive[k]
        if p_value > _SUSPICIOUS or gains.value[k] > -_MIN_FALL:
            continue
        direct = _CHECK_PAIRS * (2 if p_value < _LIKELY else 1)
        pairs = Counter({(name, before): direct} if p_value > settled else {})
        if p_value < _LIKELY and (skipped := [each for each in paths[name][:-1] if each in playable]):
            probes = dict.fromkeys(skipped[len(skipped) * (j + 1) // (_PROBES + 1)] for j in range(_PROBES))
            pairs.update({(probe, end): _CHECK_PAIRS for probe in probes for end in (name, before)})
        if fresh := {pairing: count for pairing, count in pairs.items() if pending.get(pairing, 0) < count}:
            yield fresh
