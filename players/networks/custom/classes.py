"""Building a user-defined network from the name of its Python class. This imports and executes the user's code."""

import importlib
import inspect
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from players.networks.custom.import_scope import ImportScope
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import option

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, slots=True)
class NetworkClass:
    """A recipe for building a custom network: a class or factory function that returns a module, and its arguments.

    Attributes:
        source: Where the class or function is defined, as `MODULE:NAME` or `FILE.py:NAME`.
        arguments: A JSON object of keyword arguments, or a JSON list of positional arguments.
        factory: The class or function itself, if the user passed it from Python. It is then not imported.
    """

    source: str
    arguments: str = "{}"
    factory: Callable[..., Any] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, given: str | Callable[..., Any], arguments: object = None) -> Self:
        """Create a `NetworkClass` from the user's `class_` and `class_args` options.

        Args:
            given: `MODULE:NAME`, `FILE.py:NAME`, or the class or function itself.
            arguments: A dict of keyword arguments, a list of positional arguments, or the JSON text of either.

        Raises:
            ArenaError: If either option is malformed.
        """
        try:
            parsed = json.loads(arguments) if isinstance(arguments, str) else {} if arguments is None else arguments
            text = json.dumps(parsed, sort_keys=True)
        except (ValueError, TypeError):
            parsed = None
        if not isinstance(parsed, dict | list | tuple):
            raise ArenaError(f"""{option("class_args")} takes JSON such as '{{"width": 64}}', not {arguments!r:.60}""")
        if callable(given):
            return cls(f"{given.__module__}:{getattr(given, '__qualname__', type(given).__name__)}", text, given)
        where, _, name = str(given).rpartition(":")
        if not where or not name:
            raise ArenaError(f"{option('class_')} takes MODULE:NAME or FILE.py:NAME, such as mynet:Net, not {given!r}")
        file = Path(where if where.endswith(".py") else f"{where}.py").expanduser()
        return cls(f"{file.resolve() if where.endswith('.py') or file.is_file() else where}:{name}", text)

    def build(self, seed: int = 0) -> "nn.Module":
        """Build a new module whose initial weights depend only on `seed`. The caller's random state is preserved."""
        return self.build_with_digest(seed)[0]

    def build_with_digest(self, seed: int = 0) -> "tuple[nn.Module, str | None]":
        """Build a module as `build` does, and also return the hash of the imported source files (None with
        `factory`).
        """
        from players.networks.custom.torch_state import neutral_state, seed_generators

        with neutral_state():
            seed_generators(seed)
            if self.factory:
                with importing_from(Path.cwd()):
                    return self._call(self.factory), None
            where, _, name = self.source.rpartition(":")
            callers_module = sys.modules.get(where)
            scope = ImportScope([*_folders_of(Path(where)), Path.cwd()] if where.endswith(".py") else [Path.cwd()])
            with scope.active():
                factory = _attribute(_imported(where, scope, callers_module), where, name)
                seed_generators(seed)  # Importing the file may have changed the random state.
                return self._call(factory), scope.digest

    def _call(self, factory: Callable[..., Any]) -> "nn.Module":
        from torch import nn

        arguments = json.loads(self.arguments)
        try:
            module = factory(**arguments) if isinstance(arguments, dict) else factory(*arguments)
        except (Exception, SystemExit) as error:
            raise ArenaError(f"{self.source} cannot be built ({one_line(error, 160)}){self._advice(factory)}") from None
        if not isinstance(module, nn.Module):
            raise ArenaError(
                f"{self.source} returned a {type(module).__name__}, not a torch.nn.Module; "
                f"{option('class_')} must name a module's class, or a function that returns a module"
            )
        return module

    def _advice(self, factory: Callable[..., Any]) -> str:
        """Return advice on passing constructor arguments, to append to an error message.

        The advice is empty if the constructor takes no arguments.
        """
        parameters = []
        with suppress(TypeError, ValueError):
            parameters = list(inspect.signature(factory).parameters.values())
        if not parameters and not json.loads(self.arguments):
            return ""
        needed = [each.name for each in parameters if each.default is each.empty and "*" not in str(each)]
        advice = f"; pass constructor arguments that are numbers, text or lists with {option('class_args')}"
        if not needed:
            return advice
        where, _, name = self.source.rpartition(":")
        file, module = Path("make.py"), where
        if where.endswith(".py"):
            file, module = Path(where).with_name(file.name), _name_in_package(Path(where))
        return (
            f"{advice}. If it takes objects, write three lines in {file}: `from {module} import {name.split('.')[0]}`, "
            f"`def make():` and `    return {name}({', '.join(needed)})`, with your own objects as the arguments, "
            f"and pass {option('class_', f'{file}:make')}"
        )


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Put a folder first on `sys.path` within the block, as Python does when it runs a script in that folder."""
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _imported(where: str, scope: ImportScope, callers_module: ModuleType | None) -> ModuleType:
    """Import a file or a module within the active import scope.

    Args:
        where: A path that ends in `.py`, or a module's name.
        scope: The active scope, whose folders include the one that holds the file.
        callers_module: The module that the caller had already imported under that name, if any. It is returned if no
            source file is found, as for a class that is defined in a notebook.
    """
    file = Path(where)
    try:
        if not where.endswith(".py"):
            return importlib.import_module(where)
        if (file.parent / "__init__.py").is_file():  # Import by package name, so that relative imports work.
            return importlib.import_module(_name_in_package(file))
        return scope.import_file(file, f"_network_in_{file.stem}")
    except (Exception, SystemExit) as error:
        if callers_module and isinstance(error, ModuleNotFoundError) and f"{where}.".startswith(f"{error.name}."):
            return callers_module
        raise ArenaError(f"{where} cannot be imported ({one_line(error, 160)}); check {option('class_')}") from None


def _attribute(module: ModuleType, where: str, name: str) -> Any:
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        raise ArenaError(f"{where} has no {name!r}; check {option('class_')}") from None


def _folders_of(file: Path) -> list[Path]:
    """Return the folders to search for a file's imports: the parent of its outermost package, if any, and
    its folder.
    """
    root = next((folder for folder in file.parents if not (folder / "__init__.py").is_file()), file.parent)
    return list(dict.fromkeys([root, file.parent]))


def _name_in_package(file: Path) -> str:
    return ".".join(file.relative_to(_folders_of(file)[0]).with_suffix("").parts)
