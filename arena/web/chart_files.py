"""The Elo chart as a picture, drawn with matplotlib. Users' text in it is never read as mathematics."""

import io
import textwrap
import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arena.ratings.standings import Standings
from arena.web.charts import Chart, elo_chart
from records.files import atomic_write

_CJK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "PingFang SC", "Hiragino Sans", "WenQuanYi Zen Hei")
_MAX_NAMED_POINTS = 20
PLOT_MARK = "A plot by Pathogen Arena"
"""In a plot's metadata, by which the next one knows that it may replace it."""
_METADATA = {"png": {"Software": PLOT_MARK}, "svg": {"Creator": PLOT_MARK, "Date": None, "Format": None, "Type": None}}


def save_elo_chart(standings: Standings, path: Path) -> None:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    style: Any = {
        "font.family": ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed), "sans-serif"],
        "svg.fonttype": "none",
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "grid.alpha": 0.25,
        "legend.frameon": False,
        "legend.fontsize": 9,
    }
    kind, chart = path.suffix.lower()[1:], elo_chart(standings)
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        figure = Figure((8, 4.8), layout="constrained")
        _draw(figure.subplots(), chart)
        figure.supxlabel(textwrap.fill(chart.caption, 130), size=8, color="0.35")
        figure.savefig(out := io.BytesIO(), format=kind, dpi=150, metadata=_METADATA[kind])
    atomic_write(path, out.getvalue())


def _draw(axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        x, y, low, high = ([getattr(point, part) for point in series.points] for part in ("x", "y", "low", "high"))
        colour = f"C{series.colour}"
        axes.vlines(x, low, high, colour)
        axes.plot(x, y, "o" if series.line == "none" else "o-", color=colour, markersize=4, label=_short(series.label))
        for before, point in pairwise(series.points):
            axes.text(
                (before.x + point.x) / 2, (before.y + point.y) / 2, point.step_label, size=7, ha="right", va="bottom"
            )
        for point in series.points[:_MAX_NAMED_POINTS] if chart.x_label == "Rank" else []:
            axes.text(point.x, point.y, _short(point.name), size=8, va="bottom")
    for level in chart.levels:
        axes.axhspan(level.low, level.high, color="0.5", alpha=0.12, linewidth=0)
        axes.axhline(level.y, color="0.5", linestyle=":", linewidth=1)
        axes.text(1, level.y, _short(level.label), transform=axes.get_yaxis_transform(), va="center", size=8)
    axes.set(xlabel=chart.x_label, ylabel=textwrap.shorten(chart.y_label, 50), xticks=chart.x.ticks)
    if len(chart.series) > 1:
        axes.legend()


def _short(name: str) -> str:
    """The space keeps a legend from skipping a name that begins with an underscore."""
    return " " + (name if len(name) <= 24 else f"{name[:23]}…")
