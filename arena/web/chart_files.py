"""Saving the Elo chart of the web pages as an SVG or PNG file."""

import re
import struct
import zlib
from pathlib import Path

from arena.ratings.tables.standings import Standings
from arena.web.elo_chart import elo_chart
from arena.web.rendering import render, short_names_in
from records.files.writing import atomic_write

PLOT_MARK = "A plot by Pathogen Arena"
"""Text written near the start of every plot file. A later plot may overwrite a file that contains this text."""
_PNG_HEADER_BYTES = 33


def save_elo_chart(standings: Standings, path: Path) -> None:
    """Write the Elo chart to `path`: as PNG if the suffix is .png, and otherwise as SVG."""
    # SVG renderers may not support CSS variables, so replace each variable with its fallback colour.
    style = re.sub(r"var\(--\w+, (#\w+)\)", r"\1", render("plot.css"))
    svg = render(
        "chart_file.svg", chart=elo_chart(standings), style=style, short=short_names_in(standings), mark=PLOT_MARK
    )
    atomic_write(path, _png_of(svg) if path.suffix.lower() == ".png" else svg.encode())


def _png_of(svg: str) -> bytes:
    """Rasterize an SVG, and add `PLOT_MARK` to the PNG in a tEXt chunk."""
    import vl_convert  # It bundles a font, so text is drawn even on a machine with no fonts installed.

    png, text = vl_convert.svg_to_png(svg, scale=2), b"Software\0" + PLOT_MARK.encode()
    chunk = struct.pack(">I", len(text)) + b"tEXt" + text + struct.pack(">I", zlib.crc32(b"tEXt" + text))
    return png[:_PNG_HEADER_BYTES] + chunk + png[_PNG_HEADER_BYTES:]
