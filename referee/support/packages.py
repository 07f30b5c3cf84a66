"""Checks made on import: that the platform is supported, and that no module of the user's shadows one of ours."""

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
            raise SystemExit(f"Error: {clash}") if _is_command() else ImportError(clash, name=name)


def check_platform() -> None:
    """Check that the platform is not Windows, which is unsupported.

    Raises:
        OSError: On Windows.
        SystemExit: Instead of `OSError`, when running as the `arena` command or under `python -m`.
    """
    if sys.platform == "win32":
        cause = "Pathogen Arena needs Linux or macOS; on Windows, run `wsl --install` and install it inside WSL"
        raise SystemExit(f"Error: {cause}") if _is_command() else OSError(cause)


def _is_command() -> bool:
    return sys.argv[:1] == ["-m"] or Path(*sys.argv[:1]).name in ("arena", "arena.exe")
