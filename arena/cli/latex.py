"""Writing tables as LaTeX, for the booktabs package. Text is escaped, so it never acts as a command."""

import re
from collections.abc import Sequence

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "≥": r"$\geq$", "≤": r"$\leq$", "×": r"$\times$", "−": "$-$"}
    # At the start of a row, these would be read as an argument of the line break or the rule before them.
    | {"[": "{[}", "*": "{*}"}
)


def escape_latex(text: str, is_figure: bool = False) -> str:
    """Escape text for LaTeX.

    In a numeric cell (`is_figure`), a hyphen before a digit becomes a minus sign. In other text, consecutive hyphens
    are kept apart, so that LaTeX does not typeset `--` as a dash.
    """
    escaped = text.translate(_ESCAPES)
    return re.sub(r"-(?=[0-9])", "$-$", escaped) if is_figure else re.sub(r"-(?=-)", "-{}", escaped)


def latex_table(headers: Sequence[str], rows: Sequence[Sequence[str]], are_figures: Sequence[bool]) -> str:
    """Return a `tabular` environment. `are_figures` marks the columns of numbers, which are aligned to the right."""
    body = [[escape_latex(*cell) for cell in zip(row, are_figures, strict=True)] for row in rows]
    heading, *lines = (" & ".join(cells) + r" \\" for cells in (list(map(escape_latex, headers)), *body))
    begin = rf"\begin{{tabular}}{{{''.join('r' if each else 'l' for each in are_figures)}}}"
    return "\n".join([begin, r"\toprule", heading, r"\midrule", *lines, r"\bottomrule", r"\end{tabular}"])
