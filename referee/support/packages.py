"""Telling when a user's file, such as `players.py`, hides one of the arena's four top-level packages."""

import importlib.util
import sys
from pathlib import Path

PACKAGES = ("arena", "players", "records", "referee")
"""Each imports only those after it."""
ROOT = Path(__file__).parents[2]
"""The folder that holds them."""


def check_not_hidden(package: str) -> None:
    """Raise `ImportError` if another module has the name of a package that this one imports."""
    for name in PACKAGES[PACKAGES.index(package) + 1 :]:
        spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else importlib.util.find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve() != (ROOT / name / "__init__.py").resolve():
            clash = f"{spec.origin} hides Pathogen Arena's package `{name}`; rename it"
            is_command = sys.argv[:1] == ["-m"] or Path(*sys.argv[:1]).name == "arena"
            raise SystemExit(f"Error: {clash}") if is_command else ImportError(clash, name=name)
