"""Importing a user's source files afresh from disk, isolated from the modules of the application that calls
the arena.
"""

import builtins
import hashlib
import importlib
import importlib.util
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from referee.support.packages import PACKAGES, ROOT

_NEVER_REPLACED = {"__main__", "__mp_main__", "torch", "numpy", *sys.stdlib_module_names}
_LOCK = threading.RLock()
SCOPED_BUILTINS: dict[str, Any] = {}
"""The `__builtins__` of every module that an `ImportScope` loads: Python's built-ins with `__import__` replaced."""


class ImportScope:
    """An isolated set of imported modules, like those of a new Python process that was started in the given folders.

    Installed libraries are shared with the caller. All other Python files are read afresh from disk, and their modules
    and folders appear in `sys.modules` and `sys.path` only while the scope is active.

    Args:
        folders: The folders that are searched for modules first.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = list(folders)
        self._path = [*map(str, folders), *sys.path]
        self._modules: dict[str, ModuleType] = {}
        self._sources = hashlib.sha256()
        self._is_active = False

    @property
    def digest(self) -> str:
        """The hash of all source files that this scope has imported so far."""
        return self._sources.hexdigest()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within the block, `import` finds this scope's modules and not the caller's."""
        with _LOCK:
            if self._is_active:
                yield
                return
            callers_modules, callers_path = self._take_private_modules(), sys.path[:]
            sys.modules.update(self._modules)
            sys.path[:], self._is_active = self._path, True
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
            importlib.invalidate_caches()
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                self._modules, self._path, self._is_active = self._take_private_modules(), sys.path[:], False
                sys.path[:] = callers_path
                sys.modules.update(callers_modules)

    def import_file(self, file: Path, name: str) -> ModuleType:
        """Import a Python file as a module with the given name. The scope must be active."""
        spec = importlib.util.spec_from_file_location(name, file, loader=_Loader(name, str(file), self))
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Find a module as a `sys.meta_path` finder, and use this scope's loader if it is one of the user's files."""
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and _is_users_source(spec.origin):
            spec.loader = _Loader(name, spec.origin, self)
        return spec

    def compile(self, source: bytes, path: str) -> CodeType:
        """Compile a source file, and add its contents to `digest`."""
        self._sources.update(hashlib.sha256(source).digest())
        return _compiled(source, path)

    def decides(self, name: str) -> bool:
        """Return whether importing `name` inside this scope could give a different module than importing it outside."""
        package = name.partition(".")[0]
        return package in self._modules or package not in sys.modules or self._is_private(package)

    def _take_private_modules(self) -> dict[str, ModuleType]:
        """Remove from `sys.modules`, and return, every module that the caller and the scope must not share."""
        names = list(sys.modules)
        private = {package for package in {name.partition(".")[0] for name in names} if self._is_private(package)}
        taken = [name for name in names if name.partition(".")[0] in private]
        # A compiled extension cannot be imported twice, so its package is shared as if it were installed.
        shared = {name.partition(".")[0] for name in taken if _location(name).endswith(tuple(EXTENSION_SUFFIXES))}
        return {name: sys.modules.pop(name) for name in taken if name.partition(".")[0] not in shared}

    def _is_private(self, package: str) -> bool:
        """Return whether a top-level module is the user's code, or is shadowed by a file in the scope's folders."""
        if package in _NEVER_REPLACED:
            return False
        if _is_users_source(location := _location(package)):
            return True
        files = (folder / name for folder in self._folders for name in (f"{package}.py", f"{package}/__init__.py"))
        return any(file.is_file() and str(file) != location for file in files)


class _Loader(SourceFileLoader):
    """The module loader of an `ImportScope`.

    It ignores `.pyc` files, which can miss an edit made in the same second.
    """

    def __init__(self, name: str, path: str, scope: ImportScope) -> None:
        super().__init__(name, path)
        self.scope = scope

    def get_code(self, fullname: str) -> CodeType:
        return self.scope.compile(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        SCOPED_BUILTINS.update(vars(builtins) | {"__import__": _import_in_own_scope})
        vars(module)["__builtins__"] = SCOPED_BUILTINS
        super().exec_module(module)


def _import_in_own_scope(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    """Replace `__import__`, activating the importing module's scope first, so that an `import` in `forward` works."""
    loader = (globals or {}).get("__loader__")
    with (
        loader.scope.active()
        if isinstance(loader, _Loader) and (level or loader.scope.decides(name))
        else nullcontext()
    ):
        return builtins.__import__(name, globals, locals, fromlist, level)


@lru_cache(maxsize=256)
def _compiled(source: bytes, path: str) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def _location(name: str) -> str:
    """Return the path of an imported module's file, or of a namespace package's first folder, or else an
    empty string.
    """
    attributes = getattr(sys.modules.get(name), "__dict__", {})
    try:
        return str(attributes.get("__file__") or next(iter(attributes.get("__path__", ())), ""))
    except KeyError:  # A namespace package looks its parent up in `sys.modules`.
        return ""


def _is_users_source(location: str) -> bool:
    return bool(location) and not location.startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    """Return the folders of the standard library, of installed packages and of the arena, each ending in a slash."""
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    installed += [folder for folder in sys.path if Path(folder).name in ("site-packages", "dist-packages")]
    return tuple(f"{folder}/" for folder in (*installed, *(ROOT / package for package in PACKAGES)))
