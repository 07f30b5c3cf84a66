"""Building somebody's own network from the name of its class. This runs their code, which is what they asked for."""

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
    """A class, or any function that returns a module, with its arguments as JSON.

    `source` is `MODULE:NAME` or `FILE.py:NAME`. From Python the class itself can be given too, as `factory`.
    """

    source: str
    arguments: str = "{}"
    factory: Callable[..., Any] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, given: str | Callable[..., Any], arguments: object = None) -> Self:
        """The class that a user names. `arguments` are keywords in a dict, or a list, or the JSON of either."""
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
        """Return a new module. Its first weights depend on `seed` alone, and the caller's state is left as it was."""
        return self.build_with_digest(seed)[0]

    def build_with_digest(self, seed: int = 0) -> "tuple[nn.Module, str | None]":
        """Return a new module, and the hash of the source files that were read for it, or None if it is a `factory`."""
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
                seed_generators(seed)  # The file may have set a seed of its own.
                return self._call(factory), scope.digest

    def _call(self, factory: Callable[..., Any]) -> "nn.Module":
        from torch import nn

        arguments = json.loads(self.arguments)
        try:
            module = factory(**arguments) if isinstance(arguments, dict) else factory(*arguments)
        except (Exception, SystemExit) as error:
            raise ArenaError(f"{self.source} cannot be built ({one_line(error, 160)}){self._advice(factory)}") from None
        if not isinstance(module, nn.Module):
            raise ArenaError(f"{self.source} gives a {type(module).__name__}, not a torch.nn.Module")
        return module

    def _advice(self, factory: Callable[..., Any]) -> str:
        """Say how to give the factory its arguments, if it has any."""
        parameters = []
        with suppress(TypeError, ValueError):
            parameters = list(inspect.signature(factory).parameters.values())
        if not parameters and not json.loads(self.arguments):
            return ""
        needed = [each.name for each in parameters if each.default is each.empty and "*" not in str(each)]
        advice = f"; give numbers, text and lists in {option('class_args')}"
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
    """Within the block, modules are looked for in this folder first, as when a script there is run."""
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _imported(where: str, scope: ImportScope, callers_module: ModuleType | None) -> ModuleType:
    """Import a file or a module within the active scope.

    Args:
        where: A path that ends in `.py`, or a module's name.
        scope: The scope, whose folders include the file's.
        callers_module: What the caller has under that name. It serves if no file is found, as in a notebook.
    """
    file = Path(where)
    try:
        if not where.endswith(".py"):
            return importlib.import_module(where)
        if (file.parent / "__init__.py").is_file():  # Under its name in the package, its relative imports work.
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
    """Return the folder above a file's outermost package, if it is in one, and its own folder."""
    root = next((folder for folder in file.parents if not (folder / "__init__.py").is_file()), file.parent)
    return list(dict.fromkeys([root, file.parent]))


def _name_in_package(file: Path) -> str:
    return ".".join(file.relative_to(_folders_of(file)[0]).with_suffix("").parts)
