"""The structure of one training run: each checkpoint's progress, and the checkpoints that its Elo curve follows.

The *line of descent* is the newest checkpoint that was not rejected in a promotion match, together with its ancestors.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

from arena.ratings.sprt.sequential import Verdict
from arena.ratings.trends.generations import Generation, elo_of, has_own_parent
from records.db.lineage import Lineage

Axis: TypeAlias = str
"""The key of an x axis, such as `generation`, `step` or the name of a numeric attribute. `descent` counts a
checkpoint's ancestors, and cannot be compared between runs.
"""


def progress_of(rows: Sequence[Generation]) -> dict[Axis, dict[str, float]]:
    """Return the training progress of one run's checkpoints, keyed by axis and then by name.

    Only axes that order the checkpoints are included, and the first is the best for fitting a trend. A checkpoint that
    has no value on an axis is left out of that axis.
    """
    axes: dict[Axis, dict[str, float]] = {}
    steps = {row.name: float(row.step) for row in rows if row.step is not None}
    generations = [row.generation for row in rows if row.generation is not None]
    # A step counter that restarts in each generation does not measure progress across the run.
    steps_keep_rising = len(set(generations)) < 2 or all(a < b for a, b in pairwise(steps.values()))
    if steps and steps_keep_rising:
        axes["step"] = steps
    if generations:
        axes["generation"] = _generation_progress([row for row in rows if row.generation is not None])
    if not axes:
        return {"descent": depths} if len(depths := _depths(rows)) > 1 else {}
    has_one_for_each_generation = len(set(generations)) == len(generations)
    preferred = "generation" if has_one_for_each_generation else "step"
    return dict(sorted(axes.items(), key=lambda item: (-len(item[1]), item[0] != preferred)))


def _generation_progress(rows: Sequence[Generation]) -> dict[str, float]:
    """Return each checkpoint's progress in generations, keyed by name.

    If a generation has several checkpoints, they are spaced evenly so that the last is at the generation's number. For
    example, two checkpoints of generation 3 get 2.5 and 3.
    """
    steps: dict[int | None, list[int | None]] = {}
    for row in rows:
        if row.step not in steps.setdefault(row.generation, []):
            steps[row.generation].append(row.step)
    return {
        row.name: (row.generation or 0) - 1 + (steps[row.generation].index(row.step) + 1) / len(steps[row.generation])
        for row in rows
    }


def _depths(rows: Sequence[Generation]) -> dict[str, float]:
    """Return each checkpoint's number of ancestors within its training run, keyed by name.

    The dict is empty unless all the checkpoints descend from a single first one.
    """
    parents = {row.name: row.parent for row in rows}
    if sum(parent not in parents for parent in parents.values()) != 1:
        return {}
    return {name: float(len(_ancestry(name, parents)) - 1) for name in parents}


def _ancestry(name: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """Return a checkpoint and its ancestors among the keys of `parents`, newest first."""
    found: dict[str, None] = {}
    while name is not None and name in parents and name not in found:
        found[name] = None
        name = parents[name]
    return list(found)


def line_of_descent(rows: Sequence[Generation], lineages: Mapping[str, Lineage]) -> list[Generation]:
    """Return the newest checkpoint that has not failed a promotion match, and its ancestors, in their original order.

    Args:
        rows: The checkpoints of one run whose progress is known, in order.
        lineages: The checkpoints' lineages, keyed by name. They show whether a parent is explicit, or is just assumed
            to be the previous checkpoint.
    """
    names = {row.name for row in rows}
    own_parents = {row.name: row.parent for row in rows if has_own_parent(lineages[row.name]) and row.parent in names}
    parents = {row.name: before.name for before, row in pairwise(rows)} | {rows[0].name: None} | own_parents
    children = Counter(parents.values())
    branches = max(children.values()) > 1

    def is_rejected(row: Generation) -> bool:
        if row.name not in own_parents or children[row.name] or row.is_champion:
            return False
        if row.gate:
            return row.gate != Verdict.BETTER
        # No gate is stored (it was played elsewhere, or not yet), so infer a rejection from branching and the flag.
        return (children[row.parent] > 1 and row.flag != "gain") or (branches and row.flag == "regression")

    head = next((row for row in reversed(rows) if not is_rejected(row)), rows[0])
    on_line = set(_ancestry(head.name, parents))
    return [row for row in rows if row.name in on_line]


def without_regressions(line: Sequence[Generation]) -> list[Generation]:
    """Return the checkpoints of `line`, a chain of parents and children, that the run's Elo curve is fitted to.

    All of `line` must be rated. A checkpoint that is flagged as a regression is left out. If the run later recovers
    half of the lost Elo, the checkpoints before that recovery are left out too. The first checkpoint is always kept,
    since it can only be a regression from a parent in another run.
    """
    kept, resume_at = list(line[:1]), 1
    for index, row in enumerate(line):
        if index and row.flag == "regression":
            halfway = elo_of(row) - (row.gain or 0) / 2
            recovered = (later for later in range(index + 1, len(line)) if elo_of(line[later]) > halfway)
            resume_at = max(resume_at, next(recovered, index + 1))
        elif index >= resume_at:
            kept.append(row)
    return kept
