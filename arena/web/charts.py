"""The charts, drawn with matplotlib. Users' text in them is never read as mathematics."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arena.ratings.standings import Standings
from arena.ratings.table import Row
from records.files import atomic_write
from records.runs import Run
from referee.types import TURN_LIMIT, Side

SIDE_COLOURS = {Side.DOCTOR: "#1f77b4", Side.PLAGUE: "#c8402f"}
MAX_POINTS, MAX_SERIES = 200, 10
_CJK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "PingFang SC", "Hiragino Sans", "WenQuanYi Zen Hei")


@contextmanager
def _axes(out: io.BytesIO, kind: str = "svg", size: tuple[float, float] = (5.2, 3.4)) -> Iterator[Axes]:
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
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        figure = Figure(size, layout="constrained")
        yield figure.subplots()
        blank = {"Creator": None, "Date": None, "Format": None, "Type": None} if kind == "svg" else None
        figure.savefig(out, format=kind, dpi=150, metadata=blank)


def _inline(out: io.BytesIO) -> str:
    svg = out.getvalue().decode()
    return svg[svg.index("<svg") :]


def _short(name: str) -> str:
    """The space keeps a legend from skipping a name that begins with an underscore."""
    return " " + (name if len(name) <= 24 else f"{name[:23]}…")


def save_elo_chart(standings: Standings, path: Path) -> None:
    with _axes(out := io.BytesIO(), path.suffix.lower()[1:], (8, 4.5)) as axes:
        _draw_elo(axes, standings)
    atomic_write(path, out.getvalue())


def elo_chart(standings: Standings) -> str:
    with _axes(out := io.BytesIO()) as axes:
        _draw_elo(axes, standings)
    return _inline(out)


def _error_bars(rows: list[Row]) -> list[list[float]]:
    """How far each bar reaches down and up. After a sweep, an end that the games do not give is not drawn."""
    below = [(row.rating.elo - row.rating.low) * (row.rating.bound not in ("upper", "neither")) for row in rows]
    above = [(row.rating.high - row.rating.elo) * (row.rating.bound not in ("lower", "neither")) for row in rows]
    return [below, above]


def _draw_elo(axes: Axes, standings: Standings) -> None:
    """Against generation where there are any, else as a ranking. Only the first group can share a scale."""
    rows = [row for row in standings.table.rows if row.group == 1][:MAX_POINTS]
    generation = {row.name: standings.entrants[row.name].generation for row in rows}
    series: dict[str, list[tuple[int, Row]]] = {}
    for row in rows:
        if (number := generation[row.name]) is not None:
            series.setdefault(re.sub(r"[0-9]+", "N", row.name), []).append((number, row))
    label = f"Elo from{_short(standings.table.anchor)}" if standings.table.anchor else "Elo"
    if not series:
        rows = rows[:20][::-1]
        elo, margins = [row.rating.elo for row in rows], _error_bars(rows)
        axes.errorbar(elo, range(len(rows)), xerr=margins, fmt="o", capsize=3)
        axes.set_yticks(range(len(rows)), [_short(row.name) for row in rows])
        axes.set_xlabel(f"{label}, with 95% intervals")
        return
    if len(series) > MAX_SERIES:
        series = {"": [point for points in series.values() for point in points]}
    for name, points in series.items():
        points.sort(key=lambda point: point[0])
        x = [number for number, _ in points]
        elo, margins = [row.rating.elo for _, row in points], _error_bars([row for _, row in points])
        line = "o-" if len(set(x)) == len(x) else "o"
        axes.errorbar(x, elo, margins, fmt=line, capsize=3, markersize=4, label=_short(name))
    for row in [row for row in rows if generation[row.name] is None][:MAX_SERIES]:
        axes.axhline(row.rating.elo, color="0.5", linestyle=":", linewidth=1)
        axes.text(1, row.rating.elo, _short(row.name), transform=axes.get_yaxis_transform(), va="center", size=8)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Generation", ylabel=f"{label}, with 95% intervals")
    if len(series) > 1:
        axes.legend()


def length_chart(endings: dict[tuple[str | None, int], int]) -> str:
    """`endings` counts games by winner and last turn."""
    with _axes(out := io.BytesIO()) as axes:
        for winner, colour in (*SIDE_COLOURS.items(), (None, "0.5")):
            counts = {turns: endings[winner, turns] for turns in range(TURN_LIMIT + 1) if (winner, turns) in endings}
            if counts:
                label = f"{winner.title()} wins" if winner else "Draws"
                axes.bar(list(counts), list(counts.values()), width=1, color=colour, alpha=0.85, label=label)
        axes.set(xlabel="Turns", ylabel="Games")
        axes.legend()
    return _inline(out)


def loss_chart(runs: list[Run], head: str) -> str:
    with _axes(out := io.BytesIO()) as axes:
        for index, run in enumerate(runs):
            losses = [loss for loss in run.losses if loss.head == head]
            losses = losses[:: len(losses) // MAX_POINTS + 1]
            held = [(loss.step, loss.held_out) for loss in losses if loss.held_out is not None]
            if losses:
                steps, training = [loss.step for loss in losses], [loss.training for loss in losses]
                axes.plot(steps, training, ".-", markersize=2, color=f"C{index}", label=_short(run.name))
            if held:
                axes.plot(*zip(*held, strict=True), "--", linewidth=1, color=f"C{index}", alpha=0.6)
        axes.set(xlabel="Step (solid: training, dashed: held out)", ylabel=f"{head.title()} loss")
        axes.legend()
    return _inline(out)
