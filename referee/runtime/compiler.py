"""Compiling with numba, with a cache that cannot go stale.

numba checks only a function's own file, so after an upgrade a cached caller would go on playing the old
rules. Here the cache folder is named by a hash of every file that the functions may call into.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
RULES_SOURCES = (_PACKAGE / "types.py", *(_PACKAGE / "rules").glob("*.py"))


before_compiling: list[Callable[[], None]] = []
"""Each is called once, when a kernel is first found missing from the cache, so that the wait can be explained."""


class Compiler:
    """Decorators for functions whose code lies wholly within `sources`."""

    def __init__(self, *sources: Path) -> None:
        self._sources = sorted(sources)

    @cached_property
    def folder(self) -> Path | None:
        """Where the machine code is kept, or None if nowhere is writable."""
        digest = hashlib.sha256(sys.executable.encode(errors="replace"))
        for source in self._sources:
            # numba drops its cache when a file's time changes, so that counts as a change here too.
            digest.update(f"{source.stat().st_mtime_ns}".encode() + os.fsencode(source) + source.read_bytes())
        for root in _cache_roots():
            folder = root / digest.hexdigest()[:16]
            try:
                root.mkdir(mode=0o700, parents=True, exist_ok=True)
                if root.stat().st_uid != os.getuid():
                    continue  # The cache holds code: never load it from another user's folder.
                folder.mkdir(exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
            except OSError:
                continue
            return folder
        return None

    def inline(self, function: F) -> F:
        """Compile a small function that only compiled code calls."""
        return self._compile(function, forceinline=True, no_cpython_wrapper=True)

    def inner(self, function: F) -> F:
        """Compile a larger function that only compiled code calls."""
        return self._compile(function, no_cpython_wrapper=True)

    def kernel(self, function: F) -> F:
        """Compile and cache a function that Python calls. It runs without the GIL."""
        import numba

        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(self.folder or "")
        try:
            return self._compile(function, nogil=True, cache=self.folder is not None)
        finally:
            numba.config.CACHE_DIR = users_folder

    @staticmethod
    def _compile(function: F, **options: bool) -> F:
        import numba

        # No function allocates, so reference counting (`_nrt`) can go; it would dominate the inner loops.
        compiled = numba.njit(_nrt=False, no_cfunc_wrapper=True, error_model="numpy", **options)(function)
        if hasattr(compiled, "get_call_template"):  # not under NUMBA_DISABLE_JIT
            _compile_once(compiled)
        return cast(F, compiled)


def _compile_once(dispatcher: Any) -> None:
    """Have calls widen their integers to 64 bits, where numba would compile anew for each width and constant."""
    from numba import types

    template = dispatcher.get_call_template

    def widened(arguments: Any, keywords: Any) -> Any:
        while before_compiling:  # Only a caller that is being compiled asks for this.
            before_compiling.pop()()
        plain = map(types.unliteral, arguments)
        return template(tuple(types.int64 if isinstance(a, types.Integer) else a for a in plain), keywords)

    dispatcher.get_call_template = widened


def _cache_roots() -> list[Path]:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
    chosen = [Path(root, "pathogen-arena") for root in (os.environ.get("NUMBA_CACHE_DIR"), home) if root]
    spare = [Path(root, f"pathogen-arena-{os.getuid()}") for root in (os.environ.get("TMPDIR"), "/tmp") if root]
    return chosen + spare


rules = Compiler(*RULES_SOURCES)
inline, inner, kernel = rules.inline, rules.inner, rules.kernel
