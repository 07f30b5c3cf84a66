"""Reading a pickle as plain data. Nothing that it names is imported or called."""

import io
import pickle
import pickletools
import re
from collections.abc import Iterable
from typing import Any

from players.networks.checkpoints.limits import MAX_PICKLE_INSTRUCTIONS
from referee.support.errors import ArenaError

STORAGE = "storage"
"""The name of a stand-in for one of torch's storages. Its arguments are the type, key, device and length."""

_TORCHS_PROTOCOL = 2
_PYTHON_2_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg"}
_COMMANDS = re.compile(
    r"builtins\.(print|eval|exec|execfile|compile|open|input|breakpoint|exit|quit|__import__)|_?io\.(open|FileIO)"
    r"|(os|posix|nt|sys|shutil|socket|runpy|pty|pdb|importlib|webbrowser|urllib\.request)\.[a-z_]+(?<!_result)(?<!_size)"
    r"|(subprocess|commands)\.(Popen|run|call|check_call|check_output|getoutput|getstatusoutput)"
)
"""Calls that no saved object needs. They would not be made either, but such a file deserves a refusal."""


class StandIn:
    """Takes the place of any class, function or object in a pickle, and records what the pickle does with it.

    A class or function has only a `name`. An object has the name of what made it, and the `arguments` of that call,
    the `state` that it was then given, and its `items` if it is like a dict or a list.
    """

    __slots__ = ("arguments", "items", "name", "state")
    name: str
    arguments: tuple[Any, ...] | None
    state: Any
    items: dict[Any, Any]

    def __new__(cls, *arguments: Any, **_keywords: Any) -> "StandIn":
        # The unpickler makes an instance with `kind.__new__(kind, …)`, and `kind` is a stand-in too.
        maker: Any = cls
        return maker.__call__(*arguments) if isinstance(maker, StandIn) else object.__new__(cls)

    @classmethod
    def named(cls, name: str, arguments: tuple[Any, ...] | None = None) -> "StandIn":
        made = cls()
        made.name, made.arguments, made.state, made.items = name, arguments, None, {}
        return made

    def __call__(self, *arguments: Any) -> "StandIn":
        if _COMMANDS.fullmatch(self.name):
            raise ArenaError(
                f"loading it would run code ({self.name:.80}), so it was not loaded; save a state dict instead"
            )
        match self.name, arguments:
            case "builtins.getattr", (StandIn(name=owner), str(attribute)):
                return StandIn.named(f"{owner}.{attribute}"[-200:], arguments)
            case "copyreg._reconstructor" | "copyreg.__newobj__", (StandIn(name=kind), *rest):
                return StandIn.named(kind, tuple(rest))
        return StandIn.named(self.name, arguments)

    def __setstate__(self, state: object) -> None:
        self.state = state

    def __setitem__(self, key: object, value: object) -> None:
        self.items[key] = value

    def append(self, value: object) -> None:
        self.items[len(self.items)] = value

    add = append


def entries(thing: object) -> Iterable[tuple[Any, Any]]:
    """The keys and values of a dict, list or tuple, or of a stand-in for a subclass of one."""
    if isinstance(thing, StandIn):
        return thing.items.items()
    if isinstance(thing, dict):
        return thing.items()
    return enumerate(thing) if isinstance(thing, list | tuple) else ()


class _Unpickler(pickle._Unpickler):
    """Python's own unpickler, which unlike the one in C lets a stand-in act as a class."""

    def find_class(self, module: str, name: str) -> StandIn:
        return StandIn.named(f"{_PYTHON_2_MODULES.get(module, module)}.{name}")

    def persistent_load(self, key: Any) -> Any:
        if key[0] == "module":  # The old container saves a module's class with its source.
            return key[1]
        self.storages.append(storage := StandIn.named(STORAGE, tuple(key[1:])))
        return storage

    storages: list[StandIn]


def read_pickle(stream: io.BytesIO) -> tuple[Any, list[StandIn]]:
    """The next pickle in the stream, and the storages that it refers to."""
    start = stream.tell()
    # This first pass also proves that every length in the pickle has that many bytes behind it.
    for count, _ in enumerate(pickletools.genops(stream)):
        if count == MAX_PICKLE_INSTRUCTIONS:
            raise ArenaError(
                f"its pickle is over the limit of {MAX_PICKLE_INSTRUCTIONS:,} instructions; "
                "save the network's state dict alone"
            )
    stream.seek(start)
    unpickler = _Unpickler(stream, encoding="latin-1")
    unpickler.storages = []
    return unpickler.load(), unpickler.storages


def is_pickle_of(saved: object, value: object) -> bool:
    """Whether something that `read_pickle` gave was saved from an object like `value`. False if that is in doubt."""
    try:
        return _are_alike(saved, read_pickle(io.BytesIO(pickle.dumps(value, _TORCHS_PROTOCOL)))[0])
    except Exception:  # Pickling may raise anything, and an object that holds itself has no end.
        return False


def _are_alike(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, StandIn):  # The module may have had another name, such as `__main__`.
        first, second = (
            (each.name.rpartition(".")[2], each.arguments, each.state, each.items) for each in (first, second)
        )
    elif isinstance(first, dict):
        first, second = list(first.items()), list(second.items())
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_are_alike, first, second))
    return bool(first == second)
