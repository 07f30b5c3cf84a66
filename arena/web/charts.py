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
COLOURS = 12
"""The number of colours in the palette of `plot.css`."""
_MARGIN, _MAX_LOG_TICKS = 0.04, 12
_PREFIXES = ((10**12, "T"), (10**9, "G"), (10**6, "M"), (10**3, "k"))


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
        line: The style of the line that joins the points: `solid`, `thin`, `dashed` or `none`.
        has_band: Whether to draw the points' intervals as one shaded band instead of as error bars.
    """

    label: str
    colour: int
    points: list[Point]
    line: str = "solid"
    has_band: bool = False


@dataclass(frozen=True, slots=True)
class Level:
    """A labelled horizontal line across a chart.

    Attributes:
        label: The text beside the line.
        y: Its height.
        title: The tooltip.
        interval: The lower and upper ends of the confidence interval, if the value is too uncertain to draw as a line.
            The interval is then drawn instead, as a bar at the chart's edge.
    """

    label: str
    y: float
    title: str = ""
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class ChartAxis:
    """A chart axis from `low` to `high`, with ticks at round numbers.

    Attributes:
        low: The value at the start of the axis.
        high: The value at its end.
        is_whole: Whether the ticks must be integers.
        is_log: Whether the scale is logarithmic. The values must then be above zero.
    """

    low: float
    high: float
    is_whole: bool = False
    is_log: bool = False

    @cached_property
    def ticks(self) -> list[float]:
        if self.is_log:
            decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            for sizes in ((1, 2, 5), (1,)):
                ticks = [tick for n in decades for size in sizes if self.low <= (tick := size * 10**n) <= self.high]
                if 3 <= len(ticks) <= _MAX_LOG_TICKS:
                    return ticks
        rough = (self.high - self.low) / 6
        unit = 10 ** math.floor(math.log10(rough))
        step = max(next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough), self.is_whole)
        return [step * k for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def text(self, tick: float) -> str:
        """Format a tick without an exponent. On an axis of large numbers it reads like `50k` or `1.5M`."""
        largest = max(map(abs, self.ticks)) if not self.is_log else abs(tick)
        size, prefix = next((each for each in _PREFIXES if largest >= max(each[0], 10_000) and tick), (1, ""))
        return np.format_float_positional(tick / size, 12, fractional=False, trim="-") + prefix

    def percent(self, value: float) -> float:
        """Return how far along the axis `value` lies, as a percentage clamped to the range 0 to 100."""
        low, high, value = map(math.log if self.is_log else float, (self.low, self.high, value))
        return round(100 * min(1, max(0, (value - low) / (high - low))), 2)

    @classmethod
    def around(cls, values: Sequence[float], is_whole: bool = False, is_log: bool = False) -> "ChartAxis":
        """Return an axis that spans `values`, with a small margin at each end."""
        low, high = min(values), max(values)
        if is_log:
            factor = (high / low) ** _MARGIN if high > low else 2
            return cls(low / factor, high * factor, is_whole, is_log)
        margin = _MARGIN * (high - low) or 1
        return cls(low - margin, high + margin, is_whole)


@dataclass(frozen=True)
class Chart:
    """A chart: data series and horizontal lines on two axes.

    Attributes:
        x_label: The title of the x axis.
        y_label: The title of the y axis.
        series: The data.
        levels: The horizontal lines, from the highest to the lowest.
        caption: Sentences that explain how to read the chart. A page shows them below it, and a file leaves them out.
        is_log_x: Whether the x axis is logarithmic.
        marker: The x value of a vertical line, if there is one.
    """

    x_label: str
    y_label: str
    series: list[ChartSeries]
    levels: list[Level] = field(default_factory=list)
    caption: str = ""
    is_log_x: bool = False
    marker: float | None = None

    @cached_property
    def x(self) -> ChartAxis:
        values = [point.x for series in self.series for point in series.points]
        measured = [point.x for series in self.series for point in series.points if point.title] or values
        return ChartAxis.around(values, all(x == round(x) for x in measured), self.is_log_x)

    @cached_property
    def y(self) -> ChartAxis:
        values = [value for series in self.series for each in series.points for value in (each.y, each.low, each.high)]
        values += [level.y for level in self.levels]
        return ChartAxis.around([value for value in values if value is not None])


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
