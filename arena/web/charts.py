"""The data model for charts, and the game-length, loss and SPRT charts.

`templates/chart.html` draws a `Chart` as SVG, both in pages and in files.
"""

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
    """One data point of a chart series.

    Attributes:
        x: The horizontal value.
        y: The vertical value.
        low: The lower end of the point's interval on the y axis, if it has one.
        high: The upper end of that interval.
        title: The tooltip. Only a point with a title is drawn as a dot.
        name: The entrant that the point stands for, if any. The dot links to that entrant's page.
        mark: Highlights the point as the `best` checkpoint or as a `regression`.
        label: Text to write beside the point.
    """

    x: float
    y: float
    low: float | None = None
    high: float | None = None
    title: str = ""
    name: str = ""
    mark: Literal["", "best", "regression"] = ""
    label: str = ""


@dataclass(frozen=True, slots=True)
class ChartSeries:
    """A series of points that are drawn in one colour.

    Attributes:
        label: The series' name in the legend. If empty, the series is left out of the legend.
        colour: An index into the style sheet's palette.
        points: The data points.
        line: The style of the line that joins the points: `solid`, `dashed` or `none`.
        has_band: Whether to draw the points' intervals as one shaded band instead of as error bars.
    """

    label: str
    colour: int
    points: list[Point]
    line: str = "solid"
    has_band: bool = False


@dataclass(frozen=True, slots=True)
class Level:
    """A labelled horizontal line across a chart, with an optional tooltip in `title`."""

    label: str
    y: float
    title: str = ""


@dataclass(frozen=True)
class Axis:
    """A chart axis from `low` to `high`, with ticks at round numbers. With `is_whole`, the ticks are integers."""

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
        """Return how far along the axis `value` lies, as a percentage clamped to the range 0 to 100."""
        return round(100 * min(1, max(0, (value - self.low) / (self.high - self.low))), 2)

    @classmethod
    def around(cls, label: str, values: Sequence[float], is_whole: bool = False) -> "Axis":
        """Return an axis that spans `values`, with a small margin at each end."""
        low, high = min(values), max(values)
        margin = 0.04 * (high - low) or 1
        return cls(label, low - margin, high + margin, is_whole)


@dataclass(frozen=True)
class Chart:
    """A chart: data series and horizontal lines on two axes, with a caption that explains how to read them."""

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
    """Build the histogram of game lengths, with one series for each result.

    Args:
        counts: The number of games, keyed by the winning side (None for a draw) and the number of the last turn.
    """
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
    """Build one loss chart for each network head, with the curves of all the training runs overlaid."""
    caption = "Solid: training loss. Dashed: loss on held-out samples. A dot marks the end of a generation."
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
    """Return a training run's held-out and training loss curves for one head, thinned to about `MAX_POINTS` points."""
    losses = [loss for loss in run.losses if loss.head == head]
    ends = set({loss.generation: loss.step for loss in losses}.values())
    stride = len(losses) // MAX_POINTS + 1
    shown = [loss for index, loss in enumerate(losses) if index % stride == 0 or loss.step in ends]
    training = [
        Point(loss.step, loss.training, title=f"{run.name}, generation {loss.generation}" if loss.step in ends else "")
        for loss in shown
    ]
    held_out = [Point(loss.step, loss.held_out) for loss in shown if loss.held_out is not None]
    return [
        s for s in (ChartSeries("", colour, held_out, "dashed"), ChartSeries(run.name, colour, training)) if s.points
    ]


def sprt_chart(test: SprtResult) -> Chart:
    """Build the chart of an SPRT's log-likelihood ratio against the pairs played, with its two stopping bounds."""
    pairs = np.unique(np.linspace(0, len(test.path) - 1, 2 * MAX_POINTS).astype(int)).tolist()
    levels = [Level(label, y) for label, y in (("better", test.upper), ("not better", test.lower))]
    caption = "The test stops when the log-likelihood ratio reaches either line."
    return Chart(
        "Pairs", "Log-likelihood ratio", [ChartSeries("", 0, [Point(n, test.path[n]) for n in pairs])], levels, caption
    )
