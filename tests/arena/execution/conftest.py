from pathlib import Path

import pytest


@pytest.fixture
def in_children(monkeypatch, tmp_path):
    """Has each child process of this module first run the source."""

    def install(module, source):
        Path("site").mkdir()
        Path("site/sitecustomize.py").write_text(f"import sys\nif {module!r} in sys.orig_argv:\n    exec({source!r})")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")

    return install
