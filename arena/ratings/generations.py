"""Each run's checkpoints in order, with what each gained on the one before."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.stats import false_discovery_control

from arena.base.results import Result
from arena.ratings.estimates import Rating
from arena.ratings.model import Array
from arena.ratings.table import Table
from records.lineage import Lineage

FALSE_FLAGS = 0.025
"""The share of flagged gains that may be false, and likewise of regressions, however many steps there are."""


@dataclass(frozen=True, kw_only=True)
class Generation(Result):
    """One checkpoint of a run. The figures are None until it, and for a gain `previous` too, has rated games."""

    run: str | None
    name: str
    generation: int | None
    step: int | None
    elo: float | None = None
    low: float | None = None
    high: float | None = None
    bound: str | None = None
    previous: str | None = None
    """The run's last rated checkpoint before it, or for the first one its parent."""
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    gain_bound: str | None = None
    chance_better: float | None = None
    flag: Literal["gain", "regression"] | None = None

    @property
    def rating(self) -> Rating | None:
        return Rating.of(self.elo, self.low, self.high, self.bound)

    @property
    def gain_rating(self) -> Rating | None:
        return Rating.of(self.gain, self.gain_low, self.gain_high, self.gain_bound)


def generations_of(table: Table | None, lineages: Mapping[str, Lineage]) -> list[Generation]:
    """A row for each of `lineages`, in their order. Only entrants of one group of the table are compared."""
    rated = {row.name: row for row in table.rows} if table else {}
    rows, last_rated = [], dict[str | None, str]()
    for name, lineage in lineages.items():
        row = Generation(run=lineage.run, name=name, generation=lineage.entrant.generation, step=lineage.entrant.step)
        if own := rated.get(name):
            before = rated.get(last_rated.get(lineage.run) or lineage.parent or "")
            previous = before.name if before and before.group == own.group else None
            rating = own.rating
            row = replace(row, elo=rating.elo, low=rating.low, high=rating.high, bound=rating.bound, previous=previous)
            last_rated[lineage.run] = name
        rows.append(row)
    steps = {place: (row.name, row.previous) for place, row in enumerate(rows) if row.previous}
    if table is None or not steps:
        return rows
    gains = table.differences(list(steps.values()))
    is_gain, is_regression = _discoveries(1 - gains.chance_positive), _discoveries(gains.chance_positive)
    for k, place in enumerate(steps):
        gain = gains.rating(k)
        rows[place] = replace(
            rows[place],
            gain=gain.elo,
            gain_low=gain.low,
            gain_high=gain.high,
            gain_bound=gain.bound,
            chance_better=float(gains.chance_positive[k]),
            flag="gain" if is_gain[k] else "regression" if is_regression[k] else None,
        )
    return rows


def _discoveries(p_values: Array) -> Array:
    """Which of many one-sided tests to believe, by the method of Benjamini and Hochberg (1995)."""
    believed: Array = false_discovery_control(np.clip(p_values, 0, 1)) <= FALSE_FLAGS
    return believed


def elo_of(row: Generation) -> float:
    """The Elo of a checkpoint that is known to be rated."""
    assert row.elo is not None
    return row.elo


def rows_by_run(rows: list[Generation]) -> dict[str | None, list[Generation]]:
    runs: dict[str | None, list[Generation]] = {}
    for row in rows:
        runs.setdefault(row.run, []).append(row)
    return runs
