"""What the charts show. `templates/chart.html` draws one on a page, and `chart_files.py` as a picture."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from arena.ratings.estimates import Rating
from arena.ratings.standings import Standings
from arena.scheduler.match_result import SprtResult
from records.runs import Run

MAX_POINTS, MAX_SERIES, MAX_YARDSTICKS = 200, 8, 6
MAX_LABELLED_STEPS = 14
"""With more generations, the chance of a gain is only in each point's tooltip."""


@dataclass(frozen=True, slots=True)
class Point:
    """A point of a series, with any interval. With a `title` it gets a mark, and with a `name` it is an entrant."""

    x: float
    y: float
    low: float | None = None
    high: float | None = None
    title: str = ""
    name: str = ""
    step_label: str = ""
    """Written on the line from the point before."""


@dataclass(frozen=True, slots=True)
class Series:
    """Points in one colour. `line` is `solid`, `dashed` or `none`, and a series with no label is not in the legend."""

    label: str
    colour: int
    points: list[Point]
    line: str = "solid"


@dataclass(frozen=True, slots=True)
class Level:
    """A horizontal line, in a band from `low` to `high`."""

    label: str
    y: float
    low: float
    high: float


@dataclass(frozen=True)
class Axis:
    """A range of values with round ticks."""

    label: str
    low: float
    high: float
    is_whole: bool = False

    @cached_property
    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 6
        unit = 10 ** math.floor(math.log10(rough))
        step = max(next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough), self.is_whole)
        return [step * k for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def percent(self, value: float) -> float:
        return round(100 * min(1, max(0, (value - self.low) / (self.high - self.low))), 2)

    @classmethod
    def around(cls, label: str, values: Sequence[float], is_whole: bool = False) -> "Axis":
        low, high = min(values), max(values)
        margin = 0.04 * (high - low) or 1
        return cls(label, low - margin, high + margin, is_whole)


@dataclass(frozen=True)
class Chart:
    """Series and levels on two axes, with a caption that says how to read them."""

    x_label: str
    y_label: str
    series: list[Series]
    levels: list[Level] = field(default_factory=list)
    caption: str = ""

    @cached_property
    def x(self) -> Axis:
        return Axis.around(self.x_label, [point.x for series in self.series for point in series.points], is_whole=True)

    @cached_property
    def y(self) -> Axis:
        shown: list[Point | Level] = [*self.levels, *(point for series in self.series for point in series.points)]
        values = [value for each in shown for value in (each.y, each.low, each.high)]
        return Axis.around(self.y_label, [value for value in values if value is not None])


def elo_chart(standings: Standings) -> Chart:
    """Against generation where there are any, else by rank. Only the first group can share a scale."""
    table, rows = standings.table, [row for row in standings.rows if row.group == standings.rows[0].group][:MAX_POINTS]
    generations = {row.name: number for row in rows if (number := standings.entrants[row.name].generation) is not None}
    families: dict[str, list[str]] = {}
    for name in sorted(generations, key=generations.__getitem__):
        families.setdefault(re.sub(r"[0-9]+", "N", name), []).append(name)
    if len(families) > MAX_SERIES:
        families = {"": sorted(generations, key=generations.__getitem__)}
    ratings = {row.name: row.rating for row in rows}
    series = [
        _generations(
            standings, label * (len(families) > 1), colour, {name: generations[name] for name in names}, ratings
        )
        for colour, (label, names) in enumerate(families.items())
    ]
    others = [name for name in ratings if name not in generations]
    spread = [ratings[name].elo for name in ratings if name != table.anchor]
    # An anchor far below everyone else would squeeze them into a corner.
    anchor = ratings.get(table.anchor or "") if table.anchor in others and len(generations) > 2 else None
    is_far_below = anchor is not None and anchor.elo < 2 * min(spread) - max(spread)
    others = [name for name in others if name != table.anchor or not is_far_below]
    levels = [Level(name, ratings[name].elo, *_ends(ratings[name])) for name in others[:MAX_YARDSTICKS]]
    if not series:
        points = [_point(rank, name, ratings[name]) for rank, name in enumerate(others, 1)]
        series, levels = [Series("", 0, points, "none")], []
    zero = f"{table.anchor} at {table.pins.get(table.anchor, 0):g}" if table.anchor else "the mean at 0"
    against = (
        f"of the difference from {table.anchor}" if table.is_explicit else "that place each entrant within the field"
    )
    caption = f"Bars{' and bands' * bool(levels)} are 95% intervals {against}. "
    caption += "Whether they overlap does not say which of two is better"
    if any(point.step_label for each in series for point in each.points):
        caption += ": the percentage on a line is the chance that the later generation is the stronger."
    else:
        caption += ": see 'Better than next'."
    caption += f" {table.anchor} lies below the chart." * is_far_below
    return Chart("Generation" if generations else "Rank", f"Elo, with {zero}", series, levels, caption)


def _generations(
    standings: Standings, label: str, colour: int, numbers: dict[str, int], ratings: dict[str, Rating]
) -> Series:
    is_line = len(set(numbers.values())) == len(numbers)
    steps = list(pairwise(numbers)) if is_line else []
    chances = {}
    if steps:
        gains = standings.table.differences([(later, earlier) for earlier, later in steps]).chance_positive
        chances = {later: (earlier, float(chance)) for (earlier, later), chance in zip(steps, gains, strict=True)}
    points = []
    for name, number in numbers.items():
        point = _point(number, name, ratings[name])
        if name in chances:
            earlier, chance = chances[name]
            title = f"{point.title}; {chance:.0%} likely to be better than {earlier}"
            point = replace(
                point,
                title=title,
                step_label=f"{chance:.0%}" if len(standings.rows) <= MAX_LABELLED_STEPS + MAX_YARDSTICKS else "",
            )
        points.append(point)
    return Series(label, colour, points, "solid" if is_line else "none")


def _point(x: int, name: str, rating: Rating) -> Point:
    return Point(x, rating.elo, *_ends(rating), title=f"{name}: {rating.elo:.0f} {rating.spread}", name=name)


def _ends(rating: Rating) -> tuple[float, float]:
    """After a sweep, an end that the games do not give is not drawn."""
    return (
        rating.elo if rating.bound in ("upper", "neither") else rating.low,
        rating.elo if rating.bound in ("lower", "neither") else rating.high,
    )


def length_chart(counts: dict[tuple[str | None, int], int]) -> Chart:
    """The chart of how long games last. `counts` has the games by winner and last turn."""
    series = [
        Series(
            label,
            colour,
            [
                Point(turn, n, 0, n, f"turn {turn}: {n:,}")
                for (by, turn), n in sorted(counts.items(), key=lambda item: item[0][1])
                if by == winner
            ],
            "none",
        )
        for colour, (winner, label) in enumerate(
            (("doctor", "Doctor wins"), ("plague", "Plague wins"), (None, "Draws"))
        )
    ]
    return Chart("Last turn", "Games", [each for each in series if each.points])


def loss_charts(runs: list[Run]) -> list[Chart]:
    """One for each head, with the runs overlaid."""
    caption = "Solid: on the samples learnt from. Dashed: on held-out ones. A dot is the end of a generation."
    heads = sorted({loss.head for run in runs for loss in run.losses})
    return [
        Chart(
            "Step",
            f"{head.title()} loss",
            [s for colour, run in enumerate(runs) for s in _curves(run, head, colour)],
            caption=caption,
        )
        for head in heads
    ]


def _curves(run: Run, head: str, colour: int) -> list[Series]:
    losses = [loss for loss in run.losses if loss.head == head]
    ends = set({loss.generation: loss.step for loss in losses}.values())
    stride = len(losses) // MAX_POINTS + 1
    shown = [loss for place, loss in enumerate(losses) if place % stride == 0 or loss.step in ends]
    training = [
        Point(loss.step, loss.training, title=f"{run.name}, generation {loss.generation}" if loss.step in ends else "")
        for loss in shown
    ]
    held_out = [Point(loss.step, loss.held_out) for loss in shown if loss.held_out is not None]
    return [s for s in (Series("", colour, held_out, "dashed"), Series(run.name, colour, training)) if s.points]


def sprt_chart(test: SprtResult) -> Chart:
    pairs = np.unique(np.linspace(0, len(test.path) - 1, 2 * MAX_POINTS).astype(int)).tolist()
    levels = [Level(label, y, y, y) for label, y in (("better", test.upper), ("not better", test.lower))]
    caption = "The test stops when the evidence reaches either line."
    return Chart(
        "Pairs", "Log-likelihood ratio", [Series("", 0, [Point(n, test.path[n]) for n in pairs])], levels, caption
    )
