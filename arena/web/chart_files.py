"""Saving a chart as an SVG, PNG or PDF file."""

import re
import struct
import zlib
from pathlib import Path

from arena.ratings.tables.standings import Standings
from arena.web.charts import Chart
from arena.web.rendering import render, short_names_in
from records.files.writing import atomic_write, printable

PLOT_MARK = "A plot by Pathogen Arena"
"""Text written near the start or the end of every plot file. A later plot may overwrite a file that has this text."""
PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_PNG_HEADER_BYTES = 33


def save_chart(chart: Chart, standings: Standings, path: Path, title: str | None = None) -> None:
    """Write a chart to a file, without its caption.

    Args:
        chart: The chart.
        standings: The ratings that it shows. Long names are abbreviated so as to stay distinct among these.
        path: The file. Its suffix, one of `PLOT_SUFFIXES`, chooses the format.
        title: The text to write above the chart, if any.
    """
    # SVG renderers may not support CSS variables, so replace each variable with its fallback colour.
    style = re.sub(r"var\(--\w+, (#\w+)\)", r"\1", render("plot.css"))
    values = {"style": style, "short": short_names_in(standings), "mark": PLOT_MARK, "title": printable(title or "")}
    svg = render("chart_file.svg", chart=chart, **values)
    convert = {".png": _png_of, ".pdf": _pdf_of}.get(path.suffix.lower())
    atomic_write(path, convert(svg) if convert else svg.encode())


def _png_of(svg: str) -> bytes:
    """Rasterize an SVG, and add `PLOT_MARK` to the PNG in a tEXt chunk."""
    import vl_convert  # It bundles a font, so text is drawn even on a machine with no fonts installed.

    png, text = vl_convert.svg_to_png(svg, scale=2), b"Software\0" + PLOT_MARK.encode()
    chunk = struct.pack(">I", len(text)) + b"tEXt" + text + struct.pack(">I", zlib.crc32(b"tEXt" + text))
    return png[:_PNG_HEADER_BYTES] + chunk + png[_PNG_HEADER_BYTES:]


def _pdf_of(svg: str) -> bytes:
    """Convert an SVG to a vector PDF, and add `PLOT_MARK` as a comment.

    The comment goes just before the final `startxref`, so the byte offsets that the PDF records stay valid.
    """
    import vl_convert

    body, keyword, ending = vl_convert.svg_to_pdf(svg).rpartition(b"startxref")
    return body + f"% {PLOT_MARK}\n".encode() + keyword + ending
