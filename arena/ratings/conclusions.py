"""What the games say of the runs, in plain sentences. Each claim is made only as firmly as the games allow."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean

import numpy as np

from arena.base import defaults
from arena.base.results import Results
from arena.base.text import listed, plural
from arena.ratings.estimates import Rating
from arena.ratings.generations import Generation, elo_of, rows_by_run
from arena.ratings.table import Table
from referee.runtime.wording import command

_DOUBT = 0.025
"""A difference is sure once its 95% interval leaves out zero. Where several are looked at, they share this."""
_MIN_PLATEAU = 3
_MAX_TO_SETTLE = 6


class Generations(Results[Generation]):
    """The checkpoints of each run in order. `summary` has the conclusions, as sentences."""

    summary: list[str]

    def __init__(self, rows: Sequence[Generation] = (), summary: Sequence[str] = ()) -> None:
        super().__init__(rows)
        self.summary = list(summary)


def rivals_of(table: Table, top: str, others: Sequence[str]) -> list[str]:
    """Those of `others` that the games cannot tell to be weaker than `top`."""
    if not others:
        return []
    chances = table.differences([(top, other) for other in others]).chance_positive
    return [other for other, chance in zip(others, chances, strict=True) if chance < 1 - _DOUBT]


def command_to_halve(error: float, names: Sequence[str]) -> str:
    """The command that rates these entrants to half this error, and at least as closely as `rate` does by default."""
    return command("rate", *names, error=max(1, round(min(defaults.ERROR, error / 2))))


class Conclusions:
    """Writes sentences about some runs: the best checkpoint of each, its trend, and which run is best.

    Only the table's main group shares a scale, so checkpoints outside it count as unrated.
    """

    def __init__(self, table: Table | None, rows: list[Generation]) -> None:
        on_scale = {row.name for row in table.rows if row.group == 1} if table else set()
        self._unrated = [row.name for row in rows if row.name not in on_scale]
        self._runs = rows_by_run([row for row in rows if row.name in on_scale])
        self._given_table = table
        self._unsettled: list[str] = []

    @property
    def _table(self) -> Table:
        assert self._given_table is not None
        return self._given_table

    @cached_property
    def best_of_each(self) -> list[Generation]:
        """Each run's top checkpoint, the strongest first."""
        return sorted((max(rows, key=elo_of) for rows in self._runs.values()), key=elo_of, reverse=True)

    def sentences(self) -> list[str]:
        said = [" ".join(self._about(run or "With no run", rows)) for run, rows in self._runs.items()]
        if len(self._runs) > 1:
            said += [*self._at_equal_generation(), self.best_run()]
        return said + list(self._what_is_open())

    def best_run(self) -> str:
        top, *others = self.best_of_each
        rivals = self._rivals(top, others)
        if not rivals:
            lead = self._lead(top, others[0])
            return f"{_run(top)} is the best run: its best checkpoint is {lead} above that of {_run(others[0])}."
        theirs = listed([_run(row) for row in others if row.name in rivals])
        return f"{_run(top)} has the top checkpoint, but the games cannot tell it from the best of {theirs}."

    def _about(self, run: str, rows: list[Generation]) -> Iterator[str]:
        best = max(rows, key=elo_of)
        rivals = self._rivals(best, sorted((row for row in rows if row is not best), key=elo_of, reverse=True))
        doubt = f", though the games cannot tell it from {listed(rivals, 4)}" if rivals else ""
        yield f"{run}: the best checkpoint is {best.name}, at {elo_of(best):.0f} Elo{doubt}."
        if fallen := [f"{row.name} ({row.gain:+.0f} Elo)" for row in rows if row.flag == "regression"]:
            yield f"It went wrong at {listed(fallen, 4)}."
        if len(rows) > 1:
            yield self._course(rows, best)

    def _course(self, rows: list[Generation], best: Generation) -> str:
        """Whether the run is still improving, or where it stopped."""
        if best is not rows[-1] and self._is_sure([(best.name, rows[-1].name)], among=len(rows) - 1):
            return f"It peaked at {_place(best)}, and ends {self._lead(best, rows[-1])} below that."
        # A dip on the way says nothing of the trend. The first checkpoint is flagged only against another run's.
        rows = [rows[0], *(row for row in rows[1:-1] if row.flag != "regression"), rows[-1]]
        if (start := self._start_of_level(rows)) == 0:
            self._unsettled += [rows[0].name, rows[-1].name]
            return f"It shows no sure gain from its first checkpoint to its last: {self._lead(rows[-1], rows[0], '+')}."
        rising, level = rows[: start + 1], rows[start:]
        if len(level) >= _MIN_PLATEAU and self._slope(level).high < self._slope(rising).elo / 2:
            return f"It stopped improving at {_place(level[0])}."
        if len(level) < _MIN_PLATEAU:
            return "It was still improving near its end."
        self._unsettled += [level[0].name, level[-1].name]
        return f"It improved up to {_place(level[0])}; the games cannot tell whether it has since."

    def _start_of_level(self, rows: list[Generation]) -> int:
        """The place of the checkpoint from which the run shows no more gain. That is 0 if it shows none at all."""
        if not self._rises(rows):
            return 0
        start = 1 + next(place for place in reversed(range(len(rows) - 1)) if self._rises(rows[place:]))
        # One that is still well short of those after it has not reached their level, though that is not sure.
        while (later := rows[start + 1 :]) and (rating := rows[start].rating):
            if rating.elo >= fmean(map(elo_of, later)) - rating.margin / 2:
                break
            start += 1
        return start

    def _rises(self, rows: list[Generation]) -> bool:
        """Whether a later one is surely better than the first, or their slope is surely upward."""
        return self._is_sure([(row.name, rows[0].name) for row in rows[1:]]) or self._slope(rows).low > 0

    def _at_equal_generation(self) -> Iterator[str]:
        """Compare the runs at the last generation that all have reached, each by its last checkpoint up to there."""
        numbered = [[row for row in rows if row.generation is not None] for rows in self._runs.values()]
        generation = min((rows[-1].generation or 0 for rows in numbered if rows), default=0)
        so_far = [[row for row in rows if (row.generation or 0) <= generation] for rows in numbered]
        if len(standing := sorted((rows[-1] for rows in so_far if rows), key=elo_of, reverse=True)) < 2:
            return
        top, *others = standing
        leads = listed([f"{self._lead(top, other)} over {_run(other)}" for other in others], 5)
        verdict = "leads, but not surely" if self._rivals(top, others) else "is ahead"
        yield f"At generation {generation}, {_run(top)} {verdict}: by {leads}."

    def _what_is_open(self) -> Iterator[str]:
        if self._unrated:
            yield f"{plural(len(self._unrated), 'checkpoint')} cannot be compared yet; {command('rate')} rates them."
        elif names := list(dict.fromkeys(reversed(self._unsettled)))[:_MAX_TO_SETTLE]:
            margins = [row.rating.margin for row in self._table.rows if row.name in names]
            closer = command_to_halve(float(np.median(margins)), names)
            yield f"To settle the closest of what is open, halve the errors: {closer}."

    def _rivals(self, top: Generation, others: list[Generation]) -> list[str]:
        """As `rivals_of`, and notes the first rival as a question that more games would settle."""
        rivals = rivals_of(self._table, top.name, [row.name for row in others])
        if rivals:
            self._unsettled += [rivals[0], top.name]
        return rivals

    def _is_sure(self, pairs: list[tuple[str, str]], among: int = 0) -> bool:
        """Whether the first of any pair is surely the stronger, allowing for how many there were to choose from."""
        return bool(self._table.differences(pairs).chance_positive.max() > 1 - _DOUBT / max(among, len(pairs)))

    def _slope(self, rows: list[Generation]) -> Rating:
        """The Elo gained with each checkpoint, by least squares."""
        places = np.arange(len(rows)) - (len(rows) - 1) / 2
        return self._table.weighted_sum(dict(zip((row.name for row in rows), places / (places @ places), strict=True)))

    def _lead(self, first: Generation, second: Generation, sign: str = "") -> str:
        lead = self._table.difference(first.name, second.name).rating()
        if lead.bound == "lower":
            return f"at least {lead.low:{sign}.0f} Elo"
        return f"{lead.elo:{sign}.0f} ± {lead.margin:.0f} Elo"


def _run(row: Generation) -> str:
    return row.run or row.name


def _place(row: Generation) -> str:
    parts = {"generation": row.generation, "step": row.step}
    return ", ".join(f"{word} {number}" for word, number in parts.items() if number is not None) or row.name
