"""Each run's checkpoints in order, with what each gained on its parent and how it fared at its gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
from scipy.stats import false_discovery_control

from arena.base.results import Result
from arena.ratings.fit.estimates import Rating
from arena.ratings.fit.model import Array
from arena.ratings.sprt.gates import Gate, follow_gates
from arena.ratings.tables.table import RatingTable, Row
from records.db.lineage import Lineage

FALSE_FLAGS = 0.025
"""The expected share of flagged gains that are false, and the chance that any flagged regression is false."""


@dataclass(frozen=True, kw_only=True)
class Generation(Result):
    """One checkpoint of a run. The figures are None until it, and for a gain `previous` too, has rated games."""

    run: str | None
    name: str
    generation: int | None
    step: int | None
    group: int | None = None
    """As in the Elo table. Checkpoints of different groups never met, and their ratings cannot be compared."""
    elo: float | None = None
    low: float | None = None
    high: float | None = None
    bound: str | None = None
    rests_on_gates: bool = False
    """Whether most of its games come from sequential tests, whose early stopping biases a rating."""
    trend: float | None = None
    """The run's smooth trend at this checkpoint, with its 95% interval. None off the line of descent."""
    trend_low: float | None = None
    trend_high: float | None = None
    parent: str | None = None
    """The entrant that it was trained from, or else the checkpoint before it in its run."""
    parent_is_guess: bool = False
    """Whether only the likeness of their weights says so."""
    previous: str | None = None
    """What its gain is measured against: its parent, or where that is just an unrated predecessor, the one before."""
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    gain_bound: str | None = None
    chance_better: float | None = None
    flag: Literal["gain", "regression"] | None = None
    gate: str | None = None
    """The verdict of its gate against `gate_against`: `better`, `not-better` or `undecided`."""
    gate_against: str | None = None
    is_champion: bool = False
    """Whether it is the present champion of its run."""
    row_above: ClassVar[str | None] = None
    """The checkpoint that is listed before it in its run."""

    @property
    def rating(self) -> Rating | None:
        return Rating.of(self.elo, self.low, self.high, self.bound)

    @property
    def gain_rating(self) -> Rating | None:
        return Rating.of(self.gain, self.gain_low, self.gain_high, self.gain_bound)

    @property
    def trend_rating(self) -> Rating | None:
        return Rating.of(self.trend, self.trend_low, self.trend_high, None)

    @property
    def marks(self) -> str:
        """What a table's Flag column shows."""
        marks = [self.flag, "champion" if self.is_champion else None, "gating" if self.rests_on_gates else None]
        return ", ".join(filter(None, marks))

    @property
    def baseline_label(self) -> str | None:
        """What its gain is over, for a table. None where that is the row above, or where it has no gain."""
        if self.parent_is_guess and self.previous:
            return f"{self.previous} (a guess)"
        return None if self.previous == self.row_above else self.previous

    @property
    def gate_label(self) -> str | None:
        """Its gate's verdict, for a table. The opponent is named unless that is its parent."""
        return (
            self.gate if self.gate is None or self.gate_against == self.parent else f"{self.gate} v {self.gate_against}"
        )

    @property
    def place(self) -> str:
        """Where it stands in its run, such as `generation 3, step 200`; or its name, if that is not known."""
        parts = {"generation": self.generation, "step": self.step}
        return ", ".join(f"{word} {number}" for word, number in parts.items() if number is not None) or self.name


def generations_of(
    table: RatingTable | None, lineages: Mapping[str, Lineage], gates: Sequence[Gate] = ()
) -> list[Generation]:
    """Return a row for each of `lineages`, in their order, with all but the trend."""
    rated = {row.name: row for row in table.rows} if table else {}
    parents = _known_parents(lineages)
    rows = []
    for name, lineage in lineages.items():
        entrant = lineage.entrant
        row = Generation(
            run=lineage.run,
            name=name,
            generation=entrant.generation,
            step=entrant.step,
            parent=parents[name],
            parent_is_guess=entrant.parent_is_guess and parents[name] is not None,
        )
        if own := rated.get(name):
            rating, previous = own.rating, _baseline(own, lineages, parents, rated)
            row = replace(row, group=own.group, previous=previous)
            row = replace(row, elo=rating.elo, low=rating.low, high=rating.high, bound=rating.bound)
        rows.append(row)
    return _with_gates(_with_gains(table, rows) if table else rows, gates)


def has_own_parent(lineage: Lineage) -> bool:
    """Return whether a checkpoint's parent was given, recorded or guessed, and is not just the one before it."""
    return lineage.entrant.parent_identity is not None


def _known_parents(lineages: Mapping[str, Lineage]) -> dict[str, str | None]:
    """Return each checkpoint's parent, except where that rests on an order which is not known."""

    def order(name: str) -> tuple[int | None, int | None]:
        return lineages[name].entrant.generation, lineages[name].entrant.step

    def is_known(name: str, lineage: Lineage) -> bool:
        parent = lineages.get(lineage.parent or "")
        if has_own_parent(lineage) or parent is None or parent.run != lineage.run:
            return True
        return len({order(name), order(parent.entrant.name), (None, None)}) == 3

    return {name: lineage.parent if is_known(name, lineage) else None for name, lineage in lineages.items()}


def _baseline(
    own: Row, lineages: Mapping[str, Lineage], parents: Mapping[str, str | None], rated: Mapping[str, Row]
) -> str | None:
    """Return the entrant that a checkpoint's gain is measured against, or None if they cannot be compared."""
    name = parents[own.name]
    if not has_own_parent(lineages[own.name]):
        skipped = {own.name}
        while name is not None and name not in rated and name not in skipped:
            skipped.add(name)
            name = parents.get(name)
    return name if name and name in rated and name != own.name and rated[name].group == own.group else None


def _with_gains(table: RatingTable, rows: list[Generation]) -> list[Generation]:
    steps = {place: (row.name, row.previous) for place, row in enumerate(rows) if row.previous}
    if not steps:
        return rows
    gains, rows = table.differences(list(steps.values())), list(rows)
    # Benjamini and Hochberg (1995) for gains. A regression is named in a sentence, so it needs a stricter test.
    is_gain = false_discovery_control(np.clip(1 - gains.chance_positive, 0, 1)) <= FALSE_FLAGS
    is_regression = _rejected_by_holm(gains.chance_positive)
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


def _rejected_by_holm(p_values: Array) -> Array:
    """Return which null hypotheses Holm's (1979) method rejects, with a family-wise error rate of `FALSE_FLAGS`."""
    order = np.argsort(p_values)
    rejected = np.zeros(len(order), bool)
    rejected[order] = np.logical_and.accumulate(p_values[order] * np.arange(len(order), 0, -1) <= FALSE_FLAGS)
    return rejected


def _with_gates(rows: list[Generation], gates: Sequence[Gate]) -> list[Generation]:
    by_name = {row.name: row for row in rows}
    for run, own in rows_by_run(rows).items():
        if run is None:  # These are not one run, so they have verdicts but no champion.
            last_gates, champion = {gate.candidate: gate for gate in gates}, None
        else:
            last_gates, champion = follow_gates(gates, {row.name for row in own})
        for row in own:
            if gate := last_gates.get(row.name):
                row = replace(row, gate=str(gate.verdict), gate_against=gate.champion)
            by_name[row.name] = replace(row, is_champion=True) if row.name == champion else row
    return list(by_name.values())


def elo_of(row: Generation) -> float:
    """Return the Elo of a checkpoint that is known to be rated."""
    assert row.elo is not None
    return row.elo


def rows_by_run(rows: Sequence[Generation]) -> dict[str | None, list[Generation]]:
    runs: dict[str | None, list[Generation]] = {}
    for row in rows:
        runs.setdefault(row.run, []).append(row)
    return runs
