"""The compiler for this package. Its cache depends on the rules and on every file that has kernels here."""

from pathlib import Path

from referee.compiler import RULES_SOURCES, Compiler

_HERE = Path(__file__).parent

players = Compiler(
    *RULES_SOURCES,
    *(_HERE / "search" / name for name in ("shortcuts.py", "tree.py", "selection.py", "simulation.py")),
    *(_HERE / "networks" / name for name in ("planes.py", "prospects.py", "gaps.py")),
    _HERE / "training" / "positions.py",
)
inline, inner, kernel = players.inline, players.inner, players.kernel
