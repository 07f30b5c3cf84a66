"""Building somebody's own network from the name of its class. This runs their code, which is what they asked for."""

import importlib
import importlib.util
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from referee.errors import ArenaError, one_line
from referee.runtime.wording import option

if TYPE_CHECKING:
    from torch import nn

_sibling_folders: dict[str, Path] = {}
"""The modules that a class's file has imported from its own folder, each with that folder."""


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
        """A new module. Its first weights depend on `seed` alone, and torch's own generator is left as it was."""
        import torch

        arguments = json.loads(self.arguments)
        with importing_from(Path.cwd()), torch.random.fork_rng([]):
            factory = self.factory or self._find()
            torch.default_generator.manual_seed(seed)
            try:
                module = factory(**arguments) if isinstance(arguments, dict) else factory(*arguments)
            except Exception as error:
                remedy = f"give its arguments in {option('class_args')}"
                raise ArenaError(f"{self.source} cannot be built ({one_line(error, 160)}); {remedy}") from None
        if not isinstance(module, torch.nn.Module):
            raise ArenaError(f"{self.source} gives a {type(module).__name__}, not a torch.nn.Module")
        return module

    def _find(self) -> Any:
        where, _, name = self.source.rpartition(":")
        try:
            module = _import_file(Path(where)) if where.endswith(".py") else importlib.import_module(where)
        except (Exception, SystemExit) as error:
            raise ArenaError(f"{where} cannot be imported ({one_line(error, 160)}); check {option('class_')}") from None
        try:
            return reduce(getattr, name.split("."), module)
        except AttributeError:
            raise ArenaError(f"{where} has no {name!r}; check {option('class_')}") from None


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Within the block, modules are looked for in this folder first, as when a script there is run."""
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _import_file(file: Path) -> ModuleType:
    """Import a file without replacing any module that is imported already. Outside a package, it is read anew."""
    if (file.parent / "__init__.py").is_file():
        return _import_from_package(file)
    spec = importlib.util.spec_from_file_location(f"_network_in_{file.stem}", file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with importing_from(file.parent), _with_own_siblings(file.parent):
        spec.loader.exec_module(module)
    return module


@contextmanager
def _with_own_siblings(folder: Path) -> Iterator[None]:
    """Two experiments may each have a `blocks.py`. Forget what was imported from beside another folder's class."""
    for name in [name for name, home in _sibling_folders.items() if home != folder]:
        del _sibling_folders[name]
        sys.modules.pop(name, None)
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in sys.modules.keys() - before:
            top = name.partition(".")[0]
            if top not in before and ((folder / f"{top}.py").is_file() or (folder / top).is_dir()):
                _sibling_folders[name] = folder


def _import_from_package(file: Path) -> ModuleType:
    """Import a file under its name in its package, so that it can import its siblings relatively."""
    root = next(folder for folder in file.parents if not (folder / "__init__.py").is_file())
    with importing_from(root):
        module = importlib.import_module(".".join(file.relative_to(root).with_suffix("").parts))
    if module.__file__ is None or Path(module.__file__).resolve() != file.resolve():
        raise ArenaError(
            f"`{module.__name__}` is already imported from {module.__file__}, so this one needs a new process"
        )
    return module
