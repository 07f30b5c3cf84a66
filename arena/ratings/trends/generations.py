"""The rows of `Arena.generations`: each checkpoint's rating, its Elo gain, and its promotion match's verdict.

A run has many checkpoints, so the flags allow for multiple comparisons. Gains are flagged by the method of Benjamini
and Hochberg (1995), and regressions by that of Holm (1979).
"""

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
"""The false discovery rate for flagged gains, and the family-wise error rate for flagged regressions."""


@dataclass(frozen=True, kw_only=True)
class Generation(Result):
    """One checkpoint of a training run, with its rating and its gain over its parent.

    The rating fields are None until the checkpoint has rated games. The gain fields also need an earlier checkpoint
    that is rated and connected to it by games.

    Attributes:
        run: The name of the training run, or None if it is not known.
        name: The checkpoint's name as an entrant.
        generation: The generation number, or None if it is not known.
        step: The training step, or None if it is not known.
        group: The checkpoint's group in the Elo table. No games link different groups, so their ratings cannot be
            compared.
        elo: The rating.
        low: The lower end of the rating's 95% confidence interval.
        high: The upper end of that interval.
        bound: None for an ordinary interval. If the rating rests on sweeps (games all won by one party), the ends of
            the interval that the games determine: `lower`, `upper`, `both` or `neither`.
        rests_on_gates: Whether most of its games come from sequential tests, whose early stopping biases a rating.
        trend: The run's smoothed Elo at this checkpoint. None if the trend does not cover it, as for a rejected
            candidate.
        trend_low: The lower end of the trend's 95% interval.
        trend_high: The upper end of that interval.
        parent: The entrant that it was trained from, or else the previous checkpoint of its run.
        parent_is_guess: Whether the parent was only guessed from the similarity of their weights.
        previous: The entrant that `gain` is measured against. This is the parent, except that an unrated parent which
            is merely the previous checkpoint is replaced by its nearest rated ancestor.
        gain: The checkpoint's Elo minus that of `previous`.
        gain_low: The lower end of the gain's 95% interval.
        gain_high: The upper end of that interval.
        gain_bound: As `bound`, for the gain.
        chance_better: The confidence, from 0 to 1, that the checkpoint is stronger than `previous`.
        flag: `gain` or `regression` if the change is significant after allowing for multiple comparisons.
        gate: The verdict of its gate, the match for promotion: `better`, `not-better` or `undecided`. None if it has no
            gate.
        gate_against: Its opponent in that gate.
        is_champion: Whether it is the present champion of its run.
        x: Its value on the axis that the option `x` names, or None.
        row_above: The name of the checkpoint that is listed just before it in its run. It is not in the JSON.
        details: Its `sims`, `cpu_ms_per_turn` and `attributes`, which CSV adds. They are not in the JSON.
    """

    run: str | None
    name: str
    generation: int | None
    step: int | None
    group: int | None = None
    elo: float | None = None
    low: float | None = None
    high: float | None = None
    bound: str | None = None
    rests_on_gates: bool = False
    trend: float | None = None
    trend_low: float | None = None
    trend_high: float | None = None
    parent: str | None = None
    parent_is_guess: bool = False
    previous: str | None = None
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    gain_bound: str | None = None
    chance_better: float | None = None
    flag: Literal["gain", "regression"] | None = None
    gate: str | None = None
    gate_against: str | None = None
    is_champion: bool = False
    x: float | None = None
    row_above: ClassVar[str | None] = None
    details: ClassVar[Mapping[str, object]] = {}

    @property
    def rating(self) -> Rating | None:
        """The Elo and its interval as one object, or None if the checkpoint is not rated."""
        return Rating.of(self.elo, self.low, self.high, self.bound)

    @property
    def gain_rating(self) -> Rating | None:
        """The Elo gain over `previous` and its interval as one object, or None if no gain was computed."""
        return Rating.of(self.gain, self.gain_low, self.gain_high, self.gain_bound)

    @property
    def trend_rating(self) -> Rating | None:
        """The run's smoothed Elo at this checkpoint and its interval, or None if no trend covers it."""
        return Rating.of(self.trend, self.trend_low, self.trend_high, None)

    @property
    def marks(self) -> str:
        """The text of the table's Flag column: `flag`, `champion` and `gating`, where each applies."""
        marks = [self.flag, "champion" if self.is_champion else None, "gating" if self.rests_on_gates else None]
        return ", ".join(filter(None, marks))

    @property
    def baseline_label(self) -> str | None:
        """The text by which a table names the checkpoint that this one is compared with (`previous`).

        It ends in "(a guess)" if the arena guessed that parent. It is None if there is no checkpoint to compare with,
        or if that is simply the row above.
        """
        if self.parent_is_guess and self.previous:
            return f"{self.previous} (a guess)"
        return None if self.previous == self.row_above else self.previous

    @property
    def gate_label(self) -> str | None:
        """The verdict of the checkpoint's gate (promotion match), as a table shows it.

        The opponent is named unless it is the checkpoint's parent.
        """
        return (
            self.gate if self.gate is None or self.gate_against == self.parent else f"{self.gate} v {self.gate_against}"
        )

    @property
    def position_label(self) -> str:
        """A label for how far training had got, such as `generation 3, step 200`, or else the checkpoint's name."""
        is_copy_of_step = bool(self.step) and self.generation == self.step
        parts = {"generation": None if is_copy_of_step else self.generation, "step": self.step}
        return ", ".join(f"{word} {number}" for word, number in parts.items() if number is not None) or self.name


def generations_of(
    table: RatingTable | None, lineages: Mapping[str, Lineage], gates: Sequence[Gate] = ()
) -> list[Generation]:
    """Build a row for each checkpoint, with every field but the trend and `rests_on_gates` filled in.

    Args:
        table: The ratings, or None if there are none yet.
        lineages: The checkpoints, keyed by name. The result keeps their order.
        gates: The checkpoints' gate matches, oldest first.
    """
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
            rating, previous = own.rating, _gain_baseline(own, lineages, parents, rated)
            row = replace(row, group=own.group, previous=previous)
            row = replace(row, elo=rating.elo, low=rating.low, high=rating.high, bound=rating.bound)
        rows.append(row)
    return _with_gates(with_gains(table, rows) if table else rows, gates)


def has_own_parent(lineage: Lineage) -> bool:
    """Return whether a checkpoint's parent was given, recorded or guessed, rather than assumed from the run's order."""
    return lineage.entrant.parent_identity is not None


def _known_parents(lineages: Mapping[str, Lineage]) -> dict[str, str | None]:
    """Return each checkpoint's parent, keyed by name, or None where the parent is not known.

    A checkpoint with no recorded parent is assumed to descend from the previous one in its training run. That
    assumption is dropped if the order of the two is unclear: if one has neither a generation nor a step, or if both
    have the same generation and step.
    """

    def order(name: str) -> tuple[int | None, int | None]:
        return lineages[name].entrant.generation, lineages[name].entrant.step

    def is_known(name: str, lineage: Lineage) -> bool:
        parent = lineages.get(lineage.parent or "")
        if has_own_parent(lineage) or parent is None or parent.run != lineage.run:
            return True
        return len({order(name), order(parent.entrant.name), (None, None)}) == 3

    return {name: lineage.parent if is_known(name, lineage) else None for name, lineage in lineages.items()}


def _gain_baseline(
    own: Row, lineages: Mapping[str, Lineage], parents: Mapping[str, str | None], rated: Mapping[str, Row]
) -> str | None:
    """Return the entrant that a checkpoint's gain is measured against, or None if no comparable one is rated."""
    name = parents[own.name]
    if not has_own_parent(lineages[own.name]):
        skipped = {own.name}
        while name is not None and name not in rated and name not in skipped:
            skipped.add(name)
            name = parents.get(name)
    return name if name and name in rated and name != own.name and rated[name].group == own.group else None


def with_gains(table: RatingTable, rows: list[Generation]) -> list[Generation]:
    """Return the rows with each one's gain over `previous` filled in, and significant changes flagged."""
    steps = {index: (row.name, row.previous) for index, row in enumerate(rows) if row.previous}
    if not steps:
        return rows
    gains, rows = table.differences(list(steps.values())), list(rows)
    # Gains use Benjamini and Hochberg (1995). The summary names each regression, so those use Holm's stricter test.
    is_gain = false_discovery_control(np.clip(1 - gains.chance_positive, 0, 1)) <= FALSE_FLAGS
    is_regression = _rejected_by_holm(gains.chance_positive)
    for k, index in enumerate(steps):
        gain = gains.rating(k)
        rows[index] = replace(
            rows[index],
            gain=gain.elo,
            gain_low=gain.low,
            gain_high=gain.high,
            gain_bound=gain.bound,
            chance_better=float(gains.chance_positive[k]),
            flag="gain" if is_gain[k] else "regression" if is_regression[k] else None,
        )
    return rows


def _rejected_by_holm(p_values: Array) -> Array:
    """Apply Holm's (1979) step-down method, with a family-wise error rate of `FALSE_FLAGS`.

    Args:
        p_values: Shape [tests].

    Returns:
        Shape [tests], bool. Whether each null hypothesis is rejected.
    """
    order = np.argsort(p_values)
    rejected = np.zeros(len(order), bool)
    rejected[order] = np.logical_and.accumulate(p_values[order] * np.arange(len(order), 0, -1) <= FALSE_FLAGS)
    return rejected


def _with_gates(rows: list[Generation], gates: Sequence[Gate]) -> list[Generation]:
    """Return the rows with the verdicts of their promotion matches filled in, and each run's champion marked."""
    by_name = {row.name: row for row in rows}
    for run, own in rows_by_run(rows).items():
        if run is None:  # Checkpoints with no run get their gates' verdicts, but have no champion.
            last_gates, champion = {gate.candidate: gate for gate in gates}, None
        else:
            last_gates, champion = follow_gates(gates, {row.name for row in own})
        for row in own:
            if gate := last_gates.get(row.name):
                row = replace(row, gate=str(gate.verdict), gate_against=gate.champion)
            by_name[row.name] = replace(row, is_champion=True) if row.name == champion else row
    return list(by_name.values())


def elo_of(row: Generation) -> float:
    """Return the Elo of a checkpoint, which must be rated."""
    assert row.elo is not None
    return row.elo


def rows_by_run(rows: Sequence[Generation]) -> dict[str | None, list[Generation]]:
    """Group checkpoints by the name of their run, keeping their order. The key None holds those with no run."""
    runs: dict[str | None, list[Generation]] = {}
    for row in rows:
        runs.setdefault(row.run, []).append(row)
    return runs
