"""The x axes on which ratings are compared and drawn: measures of training progress, and search budgets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from arena.base.errors import UsageError
from arena.base.text import listed, milliseconds
from arena.ratings.tables.standings import Standings
from arena.ratings.trends.descent import Axis, progress_of
from arena.ratings.trends.generations import Generation, generations_of, rows_by_run
from records.db.lineage import Lineage
from referee.support.suggestions import option

COUNTERS = ("generation", "step")
"""The x axes that count training progress: a checkpoint's generation and its step."""
BUDGETS = ("sims", "ms_per_turn")
"""The x axes that measure a network's search budget. They are logarithmic."""
_LABELS = {
    "generation": "Generation",
    "step": "Step",
    "descent": "Ancestors in the run",
    "sims": "Simulations per move",
    "ms_per_turn": "CPU time per turn (ms)",
}


@dataclass(frozen=True, slots=True)
class XAxis:
    """A quantity to compare ratings along, such as training step or simulations, with each entrant's value.

    Attributes:
        key: One of `COUNTERS` or `BUDGETS`, `descent`, or the name of a numeric attribute.
        values: The value of each entrant that has one, keyed by name. A budget is always above zero.
    """

    key: Axis
    values: Mapping[str, float]

    @property
    def is_budget(self) -> bool:
        """Whether the axis is a search budget (simulations or CPU time per turn) rather than training progress."""
        return self.key in BUDGETS

    @property
    def label(self) -> str:
        """The axis's title in a chart or a table."""
        return _LABELS.get(self.key, self.key)


def point_in_words(key: Axis, value: float) -> str:
    """Describe a point on an axis, such as `generation 12`, `80 simulations` or `hours 1.5`."""
    if key == "ms_per_turn":
        return f"{milliseconds(value)} a turn"
    return f"{x_text(value)} simulations" if key == "sims" else f"{key} {x_text(value)}"


def x_text(value: float) -> str:
    """Format a value on an axis without an exponent. A fraction is rounded to four significant digits."""
    if abs(value) >= 1000:
        return f"{value:.0f}"
    return np.format_float_positional(value, 4, fractional=False, trim="-")


def axis_keys(lineages: Mapping[str, Lineage]) -> list[Axis]:
    """Return the keys that can be an x axis: generation and step if used, search budgets, and numeric attributes."""
    counters = _counters(generations_of(None, lineages))
    attributes = sorted({key for lineage in lineages.values() for key in _numeric_attributes(lineage)})
    return list(dict.fromkeys([*(key for key in COUNTERS if counters[key]), *BUDGETS, *attributes]))


def usual_axis(rows: Sequence[Generation]) -> XAxis:
    """Return the axis on which the most checkpoints have a value.

    In a tie that is the generation, unless it is the same for all checkpoints or merely repeats their step.
    """
    counters = _counters(rows)
    numbered = [row for row in rows if row.generation is not None]
    adds_nothing = len({row.generation for row in numbered}) == 1 or all(row.generation == row.step for row in numbered)
    order = ("step", "generation", "descent") if adds_nothing else tuple(counters)
    key = max(order, key=lambda each: len(counters[each]))
    return XAxis(key, counters[key])


def progress_axis(lineages: Mapping[str, Lineage], key: Axis) -> XAxis:
    """Return the x axis for `generation`, `step` or a numeric attribute.

    Raises:
        UsageError: If no checkpoint has a value for `key`.
    """
    if key in COUNTERS:
        values = _counters(generations_of(None, lineages))[key]
    else:
        values = {name: own[key] for name, each in lineages.items() if key in (own := _numeric_attributes(each))}
    if not values:
        lack = "a step that rises through its run" if key == "step" else f"a number for {key!r}"
        raise UsageError(f"no checkpoint has {lack}; for {option('x')}, choose from {listed(axis_keys(lineages))}")
    return XAxis(key, values)


def budget_axis(standings: Standings, key: Axis) -> XAxis:
    """Return the x axis for a search budget, one of `BUDGETS`.

    For `ms_per_turn`, the standings must come from `with_details`.
    """
    budgets = standings.ms_per_turn if key == "ms_per_turn" else {n: e.sims for n, e in standings.entrants.items()}
    return XAxis(key, {name: float(budget) for name, budget in budgets.items() if budget})


def _counters(rows: Sequence[Generation]) -> dict[Axis, dict[str, float]]:
    """Return the progress of the checkpoints of several runs, keyed by axis and then by name."""
    counters: dict[Axis, dict[str, float]] = {"generation": {}, "step": {}, "descent": {}}
    for own in rows_by_run(rows).values():
        for axis, progress in progress_of(own).items():
            counters[axis] |= progress
    return counters


def _numeric_attributes(lineage: Lineage) -> dict[str, float]:
    attributes = lineage.entrant.attributes or {}
    return {key: float(value) for key, value in attributes.items() if not isinstance(value, bool | str)}
