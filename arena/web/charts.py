"""What the charts show. `templates/chart.html` draws them all, for a page and for a file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from arena.scheduler.match_result import SprtResult
from records.db.runs import Run

MAX_POINTS, MAX_SERIES = 200, 8


@dataclass(frozen=True, slots=True)
class Point:
    """A point of a series, with any interval. With a `title` it gets a mark, and with a `name` it is an entrant."""

    x: float
    y: float
    low: float | None = None
    high: float | None = None
    title: str = ""
    name: str = ""
    mark: Literal["", "best", "regression"] = ""
    label: str = ""
    """The text that is written beside it."""


@dataclass(frozen=True, slots=True)
class ChartSeries:
    """Points in one colour. `line` is `solid`, `dashed` or `none`, and a series with no label is not in the legend."""

    label: str
    colour: int
    points: list[Point]
    line: str = "solid"
    has_band: bool = False
    """Whether the points' intervals are drawn as one band, in place of a bar for each."""


@dataclass(frozen=True, slots=True)
class Level:
    """A horizontal line."""

    label: str
    y: float
    title: str = ""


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
    series: list[ChartSeries]
    levels: list[Level] = field(default_factory=list)
    caption: str = ""

    @cached_property
    def x(self) -> Axis:
        return Axis.around(self.x_label, [point.x for series in self.series for point in series.points], is_whole=True)

    @cached_property
    def y(self) -> Axis:
        values = [value for series in self.series for each in series.points for value in (each.y, each.low, each.high)]
        values += [level.y for level in self.levels]
        return Axis.around(self.y_label, [value for value in values if value is not None])


def length_chart(counts: dict[tuple[str | None, int], int]) -> Chart:
    """The chart of how long games last. `counts` has the games by winner and last turn."""
    series = [
        ChartSeries(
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
    """A chart for each head, with the runs overlaid."""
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


def _curves(run: Run, head: str, colour: int) -> list[ChartSeries]:
    losses = [loss for loss in run.losses if loss.head == head]
    ends = set({loss.generation: loss.step for loss in losses}.values())
    stride = len(losses) // MAX_POINTS + 1
    shown = [loss for place, loss in enumerate(losses) if place % stride == 0 or loss.step in ends]
    training = [
        Point(loss.step, loss.training, title=f"{run.name}, generation {loss.generation}" if loss.step in ends else "")
        for loss in shown
    ]
    held_out = [Point(loss.step, loss.held_out) for loss in shown if loss.held_out is not None]
    return [
        s for s in (ChartSeries("", colour, held_out, "dashed"), ChartSeries(run.name, colour, training)) if s.points
    ]


def sprt_chart(test: SprtResult) -> Chart:
    pairs = np.unique(np.linspace(0, len(test.path) - 1, 2 * MAX_POINTS).astype(int)).tolist()
    levels = [Level(label, y) for label, y in (("better", test.upper), ("not better", test.lower))]
    caption = "The test stops when the evidence reaches either line."
    return Chart(
        "Pairs", "Log-likelihood ratio", [ChartSeries("", 0, [Point(n, test.path[n]) for n in pairs])], levels, caption
    )
