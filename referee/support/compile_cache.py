"""numba JIT decorators with an on-disk cache that is invalidated when any source file changes.

numba invalidates a cached function only when that function's own file changes. After an upgrade, a cached caller would
therefore keep the old code of a callee in another file, and play by the old rules. To prevent this, the cache folder is
named by a hash of numba's version and of every file that the compiled functions may call into.

Machines may share the cache through a home folder. The hash therefore also covers the CPU type, but no file's
modification time, so that equal installations share their code. A folder is deleted only when it is long unused.

This module relies on private parts of numba (the `_nrt` option, `Dispatcher.get_call_template` and
`Dispatcher._cache`), so pyproject.toml puts an upper bound on numba's version. Check those three before raising the
bound.
"""

import hashlib
import inspect
import os
import pickle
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
_ROOM_BYTES = 8 << 20
"""The free space that an unfinished cache folder needs. The kernels of one `Compiler` take up to about 2 MiB."""
_MARKER = "compiled"
_DAMAGED = (EOFError, pickle.UnpicklingError)

before_compiling: list[Callable[[], None]] = []
"""Callbacks that are each called once, at the first cache miss, to tell the user about the compile delay."""
failed_saves: list[OSError] = []
"""The errors, such as a full disk, that have kept this process from caching compiled code. The code still runs."""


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
        """The cache folder for the machine code, created on first use, or None if every location is read-only or full.

        A folder whose kernels are already compiled (see `marker`) is usable even without free space.
        """
        import llvmlite
        import numba

        folders = sorted({str(source.parent) for source in self._sources})
        setting = [sys.prefix, *folders, numba.__version__, llvmlite.__version__, target_digest()]
        name = _digest([*map(os.fsencode, setting), *(source.read_bytes() for source in self._sources)], 24)
        for root in _cache_roots():
            folder = root / name
            try:
                root.mkdir(mode=0o700, parents=True, exist_ok=True)
                if root.stat().st_uid != os.getuid():
                    continue  # The cache holds executable code, so never load it from another user's folder.
                if not folder.exists():
                    _remove_unused_folders(root)
                    folder.mkdir(exist_ok=True)
                os.utime(folder)
                _check_room(folder, 0 if (folder / _MARKER).exists() else _ROOM_BYTES)
            except OSError:
                continue
            return folder
        return None

    @property
    def marker(self) -> Path | None:
        """The path of a flag file that, if it exists, shows that the kernels are compiled. None without a `folder`."""
        return self.folder and self.folder / _MARKER

    def inline(self, function: F) -> F:
        """Compile a small function that is inlined into its callers. Only compiled code can call it."""
        return self._compile(function, forceinline=True, no_cpython_wrapper=True)

    def inner(self, function: F) -> F:
        """Compile a function with numba, for use by other compiled functions only. Python cannot call it.

        Unlike `inline`, this leaves it to the compiler whether to inline the function, which suits long functions.
        """
        return self._compile(function, no_cpython_wrapper=True)

    def kernel(self, function: F) -> F:
        """Compile and cache a function that Python can call. It releases the GIL while it runs."""
        compiled = self._compile(function, nogil=True)
        if self.folder and hasattr(compiled, "enable_caching"):
            _enable_caching(compiled, self.folder)
        return compiled

    def _compile(self, function: F, **options: bool) -> F:
        import numba

        if (file := Path(inspect.getfile(function)).resolve()) not in self._sources:
            raise RuntimeError(f"{file} has compiled code, so it must be listed in the `sources` of its Compiler")

        # No compiled function allocates, so disable reference counting (`_nrt`), which would dominate the inner loops.
        compiled = numba.njit(_nrt=False, no_cfunc_wrapper=True, error_model="numpy", **options)(function)
        if hasattr(compiled, "get_call_template"):  # Under NUMBA_DISABLE_JIT, `compiled` is a plain function.
            _widen_integer_arguments(compiled)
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


def _enable_caching(dispatcher: Any, folder: Path) -> None:
    """Cache a numba dispatcher's code in `folder`, in such a way that a failure of the cache is only a cache miss."""
    import numba

    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        with suppress(RuntimeError):  # numba found no writable folder.
            dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = users_folder
    cache = dispatcher._cache
    if not Path(cache.cache_path or "").is_relative_to(folder):
        # numba falls back on `__pycache__`, where the code would go stale.
        cache.disable()
        failed_saves.append(OSError(f"cannot write in {folder}"))
        return
    cache._cache_file = _CheckedCacheFile(cache._cache_file, Path(inspect.getfile(dispatcher.py_func)))

    def load(signature: Any, context: Any) -> Any:
        # numba's own method first initialises its compiler, which takes half of a process's start-up time. Cached
        # kernels do not need that, and numba still does it when it has to compile something.
        with suppress(OSError, *_DAMAGED):
            return cache._load_overload(signature, context)
        return None

    def save(signature: Any, code: Any) -> None:
        try:
            cache._save_overload(signature, code)
        except OSError as error:
            failed_saves.append(error)

    cache.load_overload, cache.save_overload = load, save


class _CheckedCacheFile:
    """A wrapper of one function's numba index and data files, which makes them safe to share between machines.

    numba numbers its data files without locking, so two processes that save different signatures at once can leave the
    index pointing at the wrong code. Each entry is therefore stored with its key, which is checked on loading.

    Args:
        files: numba's `IndexDataCacheFile`.
        source: The file that defines the function.
    """

    def __init__(self, files: Any, source: Path) -> None:
        self._files, self.flush = files, files.flush
        # Some versions of numba use the modification time, by which equal installations would evict each other's code.
        files._source_stamp = _digest([source.read_bytes()])

    def load(self, key: Any) -> Any:
        stored_key, code = self._files.load(key) or (None, None)
        return code if stored_key == key else None

    def save(self, key: Any, code: Any) -> None:
        try:
            self._files.save(key, (key, code))
        except _DAMAGED:  # A crash has left a truncated index.
            self.flush()
            self._files.save(key, (key, code))


def _digest(parts: Iterable[bytes], length: int = 12) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:length]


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


def _check_room(folder: Path, size: int) -> None:
    """Raise `OSError` unless `size` bytes can be written in a folder.

    The bytes are really written, to a temporary file, because only a write shows whether the user's disk quota allows
    them.
    """
    with tempfile.TemporaryFile(dir=folder) as file:
        if size:
            file.write(os.urandom(size))  # Zeros would take no room on a file system that compresses.
            file.flush()
            os.fsync(file.fileno())


def _remove_unused_folders(root: Path) -> None:
    """Delete the cache folders that have been unused for 30 days.

    Folders that were used more recently are kept, because another machine may still be using them.
    """
    for folder in root.iterdir():
        if re.fullmatch(r"[0-9a-f-]{16,25}", folder.name):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > _MAX_UNUSED_SECONDS:
                    shutil.rmtree(folder)


def _cache_roots() -> list[Path]:
    """Return the candidate parent folders for the cache, in order of preference."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
    chosen = [Path(root, "pathogen-arena") for root in (os.environ.get("NUMBA_CACHE_DIR"), home) if root]
    spare = [Path(root, f"pathogen-arena-{os.getuid()}") for root in (os.environ.get("TMPDIR"), "/tmp") if root]
    return chosen + spare


rules = Compiler(*RULES_SOURCES)
inline, inner, kernel = rules.inline, rules.inner, rules.kernel
