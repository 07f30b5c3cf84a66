"""numba JIT decorators with an on-disk cache that is invalidated when any source file changes.

numba invalidates a cached function only when that function's own file changes. After an upgrade, a cached caller would
therefore keep the old code of a callee in another file, and play by the old rules. To prevent this, the cache folder is
named by a hash of numba's version and of every file that the compiled functions may call into.

This module relies on private parts of numba (the `_nrt` option, `Dispatcher.get_call_template` and
`Dispatcher._cache`), so pyproject.toml puts an upper bound on numba's version. Check those three before raising the
bound.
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
"""Callbacks that are each called once, at the first cache miss, to tell the user about the compile delay."""


class Compiler:
    """A set of numba decorators that share one cache folder.

    Args:
        sources: The files that define the compiled functions and everything that they call. A change to any of these
            files invalidates the cache.
    """

    def __init__(self, *sources: Path) -> None:
        self._sources = sorted(source.resolve() for source in sources)

    @cached_property
    def folder(self) -> Path | None:
        """The cache folder for the machine code, created on first use, or None if no location is writable."""
        import numba

        folders = sorted({str(source.parent) for source in self._sources})
        installation = _digest(map(os.fsencode, [sys.prefix, *folders]))
        # numba invalidates its cache when a file's modification time changes, so the hash includes that time too.
        sources = [b"%d" % source.stat().st_mtime_ns + source.read_bytes() for source in self._sources]
        contents = _digest([numba.__version__.encode(), *sources])
        for root in _cache_roots():
            folder = root / f"{installation}-{contents}"
            try:
                root.mkdir(mode=0o700, parents=True, exist_ok=True)
                if root.stat().st_uid != os.getuid():
                    continue  # The cache holds executable code, so never load it from another user's folder.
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
        """The path of a flag file that, if it exists, shows that the kernels are compiled for this CPU and Python.

        The file name depends on the CPU and Python because machines that share a home folder also share `folder`, in
        which numba caches each target's code separately. The path is None if there is no cache folder.
        """
        return self.folder and self.folder / f"compiled-{target_digest()}"

    def inline(self, function: F) -> F:
        """Compile a small function that is inlined into its callers. Only compiled code can call it."""
        return self._compile(function, forceinline=True, no_cpython_wrapper=True)

    def inner(self, function: F) -> F:
        """Compile a larger function, without forcing it to be inlined. Only compiled code can call it."""
        return self._compile(function, no_cpython_wrapper=True)

    def kernel(self, function: F) -> F:
        """Compile and cache a function that Python can call. It releases the GIL while it runs."""
        import numba

        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(self.folder or "")
        try:
            return self._compile(function, nogil=True, cache=self.folder is not None)
        finally:
            numba.config.CACHE_DIR = users_folder

    def _compile(self, function: F, **options: bool) -> F:
        import numba

        if (file := Path(inspect.getfile(function)).resolve()) not in self._sources:
            raise RuntimeError(f"{file} has compiled code, so it must be listed in the `sources` of its Compiler")

        # No compiled function allocates, so disable reference counting (`_nrt`), which would dominate the inner loops.
        compiled = numba.njit(_nrt=False, no_cfunc_wrapper=True, error_model="numpy", **options)(function)
        if hasattr(compiled, "get_call_template"):  # Under NUMBA_DISABLE_JIT, `compiled` is a plain function.
            _widen_integer_arguments(compiled)
        if options.get("cache") and hasattr(compiled, "_cache"):
            _skip_compiler_setup_on_load(compiled._cache)
        return cast(F, compiled)


def _widen_integer_arguments(dispatcher: Any) -> None:
    """Patch a numba dispatcher to treat every integer argument from compiled callers as an int64.

    Without this, numba compiles a separate specialisation for each integer width and each literal value. The patch also
    runs the `before_compiling` callbacks.
    """
    from numba import types

    template = dispatcher.get_call_template

    def widened(arguments: Any, keywords: Any) -> Any:
        while before_compiling:  # numba requests a call template only while compiling, that is, after a cache miss.
            before_compiling.pop()()
        plain = map(types.unliteral, arguments)
        return template(tuple(types.int64 if isinstance(a, types.Integer) else a for a in plain), keywords)

    dispatcher.get_call_template = widened


def _skip_compiler_setup_on_load(cache: Any) -> None:
    """Patch a numba function cache to load machine code without first initialising numba's compiler.

    That initialisation takes half of a process's start-up time. The cached kernels do not need it, and numba still
    performs it when it has to compile something.
    """

    def load(signature: Any, context: Any) -> Any:
        with cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, context)

    cache.load_overload = load


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def target_features() -> set[str]:
    """Return the feature flags, such as `avx2`, of numba's target CPU: the host, unless numba's config overrides it."""
    from numba import config
    from numba.core.codegen import get_host_cpu_features

    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return {feature[1:] for feature in features.split(",") if feature.startswith("+")}


def target_digest() -> str:
    """Return a hash of the Python version and of the target CPU's name and features, by which numba keys its cache."""
    from llvmlite.binding import get_host_cpu_name
    from numba import config

    cpu = config.CPU_NAME or get_host_cpu_name()
    return _digest(part.encode() for part in (str(sys.implementation.cache_tag), cpu, *sorted(target_features())))


def _remove_old_folders(current: Path, installation: str) -> None:
    """Delete this installation's outdated cache folders, and those of other installations unused for 30 days."""
    for folder in current.parent.iterdir():
        if folder != current and re.fullmatch(r"[0-9a-f-]{16,25}", folder.name):
            with suppress(OSError):
                if folder.name.startswith(installation) or time.time() - folder.stat().st_mtime > _MAX_UNUSED_SECONDS:
                    shutil.rmtree(folder)


def _cache_roots() -> list[Path]:
    """Return the candidate parent folders for the cache, in order of preference."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
    chosen = [Path(root, "pathogen-arena") for root in (os.environ.get("NUMBA_CACHE_DIR"), home) if root]
    spare = [Path(root, f"pathogen-arena-{os.getuid()}") for root in (os.environ.get("TMPDIR"), "/tmp") if root]
    return chosen + spare


rules = Compiler(*RULES_SOURCES)
inline, inner, kernel = rules.inline, rules.inner, rules.kernel
