"""Detection of a user's module, such as `players.py`, that shadows one of the arena's four top-level packages."""

import importlib.util
import sys
from pathlib import Path

PACKAGES = ("arena", "players", "records", "referee")
"""The top-level packages. Each may import only the packages listed after it."""
ROOT = Path(__file__).parents[2]
"""The folder that contains the top-level packages."""


def check_not_hidden(package: str) -> None:
    """Check that no other module shadows an arena package that `package` depends on.

    Raises:
        ImportError: If a package is shadowed.
        SystemExit: Instead of `ImportError`, when running as the `arena` command or under `python -m`.
    """
    for name in PACKAGES[PACKAGES.index(package) + 1 :]:
        spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else importlib.util.find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve() != (ROOT / name / "__init__.py").resolve():
            clash = f"{spec.origin} hides Pathogen Arena's package `{name}`; rename it"
            is_command = sys.argv[:1] == ["-m"] or Path(*sys.argv[:1]).name == "arena"
            raise SystemExit(f"Error: {clash}") if is_command else ImportError(clash, name=name)
