"""The Elo chart as a file: the SVG that the pages show, or a PNG of it."""

import re
import struct
import zlib
from pathlib import Path

from arena.ratings.tables.standings import Standings
from arena.web.elo_chart import elo_chart
from arena.web.rendering import render, short_names_in
from records.files.writing import atomic_write

PLOT_MARK = "A plot by Pathogen Arena"
"""Near a plot's start, by which the next one knows that it may replace it."""
_PNG_HEADER_BYTES = 33


def save_elo_chart(standings: Standings, path: Path) -> None:
    # Programs that draw SVG files know no variables, so each gives way to its default.
    style = re.sub(r"var\(--\w+, (#\w+)\)", r"\1", render("plot.css"))
    svg = render(
        "chart_file.svg", chart=elo_chart(standings), style=style, short=short_names_in(standings), mark=PLOT_MARK
    )
    atomic_write(path, _png_of(svg) if path.suffix.lower() == ".png" else svg.encode())


def _png_of(svg: str) -> bytes:
    import vl_convert  # It brings its own font, so text shows on a machine that has none.

    png, text = vl_convert.svg_to_png(svg, scale=2), b"Software\0" + PLOT_MARK.encode()
    chunk = struct.pack(">I", len(text)) + b"tEXt" + text + struct.pack(">I", zlib.crc32(b"tEXt" + text))
    return png[:_PNG_HEADER_BYTES] + chunk + png[_PNG_HEADER_BYTES:]
