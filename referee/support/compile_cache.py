"""Compiling with numba, with a cache that cannot go stale.

numba checks only a function's own file, so after an upgrade a cached caller would go on playing the old
rules. Here the cache folder is named by a hash of every file that the functions may call into, and of numba's version.
"""

import hashlib
import inspect
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
RULES_SOURCES = (_PACKAGE / "types.py", *(_PACKAGE / "rules").glob("*.py"))


_MAX_UNUSED_SECONDS = 30 * 24 * 3600

before_compiling: list[Callable[[], None]] = []
"""Each is called once, when a kernel is first found missing from the cache, so that the wait can be explained."""


class Compiler:
    """Decorators that compile functions. Each function, and all that it calls, must lie in one of `sources`."""

    def __init__(self, *sources: Path) -> None:
        self._sources = sorted(source.resolve() for source in sources)

    @cached_property
    def folder(self) -> Path | None:
        """Where the machine code is kept, or None if nowhere is writable."""
        import numba

        folders = sorted({str(source.parent) for source in self._sources})
        installation = _digest(map(os.fsencode, [sys.prefix, *folders]))
        # numba drops its cache when a file's time changes, so that counts as a change here too.
        sources = [b"%d" % source.stat().st_mtime_ns + source.read_bytes() for source in self._sources]
        contents = _digest([numba.__version__.encode(), *sources])
        for root in _cache_roots():
            folder = root / f"{installation}-{contents}"
            try:
                root.mkdir(mode=0o700, parents=True, exist_ok=True)
                if root.stat().st_uid != os.getuid():
                    continue  # The cache holds code: never load it from another user's folder.
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    _remove_old_folders(folder, installation)
                folder.touch()
                tempfile.TemporaryFile(dir=folder).close()
            except OSError:
                continue
            return folder
        return None

    @property
    def marker(self) -> Path | None:
        """The file that says that the kernels in `folder` are compiled for this CPU and this Python.

        Machines that share a home folder share `folder`, in which numba keeps the code for each apart.
        """
        return self.folder and self.folder / f"compiled-{target_digest()}"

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

    def _compile(self, function: F, **options: bool) -> F:
        import numba

        if (file := Path(inspect.getfile(function)).resolve()) not in self._sources:
            raise RuntimeError(f"{file} has compiled code, so it must be among the sources of its Compiler")

        # No function allocates, so reference counting (`_nrt`) can go; it would dominate the inner loops.
        compiled = numba.njit(_nrt=False, no_cfunc_wrapper=True, error_model="numpy", **options)(function)
        if hasattr(compiled, "get_call_template"):  # not under NUMBA_DISABLE_JIT
            _widen_integer_arguments(compiled)
        if options.get("cache") and hasattr(compiled, "_cache"):
            _skip_compiler_setup_on_load(compiled._cache)
        return cast(F, compiled)


def _widen_integer_arguments(dispatcher: Any) -> None:
    """Have calls widen their integers to 64 bits, where numba would compile anew for each width and constant."""
    from numba import types

    template = dispatcher.get_call_template

    def widened(arguments: Any, keywords: Any) -> Any:
        while before_compiling:  # Only a caller that is being compiled asks for this.
            before_compiling.pop()()
        plain = map(types.unliteral, arguments)
        return template(tuple(types.int64 if isinstance(a, types.Integer) else a for a in plain), keywords)

    dispatcher.get_call_template = widened


def _skip_compiler_setup_on_load(cache: Any) -> None:
    """Before numba reads cached code it sets up its whole compiler, which is half of a process's start.

    Our kernels call nothing that this would provide, and a real compilation still sets it up for itself.
    """

    def load(signature: Any, context: Any) -> Any:
        with cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, context)

    cache.load_overload = load


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def target_features() -> set[str]:
    """The features of the CPU that numba compiles for, which is this one unless it is told to assume another."""
    from numba import config
    from numba.core.codegen import get_host_cpu_features

    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return {feature[1:] for feature in features.split(",") if feature.startswith("+")}


def target_digest() -> str:
    """A hash of what numba tells cached code apart by: the Python, and the CPU or the one that it is told to assume."""
    from llvmlite.binding import get_host_cpu_name
    from numba import config

    cpu = config.CPU_NAME or get_host_cpu_name()
    return _digest(part.encode() for part in (str(sys.implementation.cache_tag), cpu, *sorted(target_features())))


def _remove_old_folders(current: Path, installation: str) -> None:
    """Remove this installation's earlier folders, and any other's that has long been unused."""
    for folder in current.parent.iterdir():
        if folder != current and re.fullmatch(r"[0-9a-f-]{16,25}", folder.name):
            with suppress(OSError):
                if folder.name.startswith(installation) or time.time() - folder.stat().st_mtime > _MAX_UNUSED_SECONDS:
                    shutil.rmtree(folder)


def _cache_roots() -> list[Path]:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
    chosen = [Path(root, "pathogen-arena") for root in (os.environ.get("NUMBA_CACHE_DIR"), home) if root]
    spare = [Path(root, f"pathogen-arena-{os.getuid()}") for root in (os.environ.get("TMPDIR"), "/tmp") if root]
    return chosen + spare


rules = Compiler(*RULES_SOURCES)
inline, inner, kernel = rules.inline, rules.inner, rules.kernel
