"""Reading a pickle as plain data, without importing or calling any class or function that it refers to."""

import io
import pickle
import pickletools
import re
from collections.abc import Iterable
from typing import Any

from players.networks.checkpoints.limits import MAX_PICKLE_INSTRUCTIONS
from referee.support.errors import ArenaError

STORAGE = "storage"
"""The `name` of a `StandIn` for a torch storage. Its `arguments` are the storage's type, key, device and length."""

_TORCH_PICKLE_PROTOCOL = 2
_PYTHON_2_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg"}
_COMMANDS = re.compile(
    r"builtins\.(print|eval|exec|execfile|compile|open|input|breakpoint|exit|quit|__import__)|_?io\.(open|FileIO)"
    r"|(os|posix|nt|sys|shutil|socket|runpy|pty|pdb|importlib|webbrowser|urllib\.request)\.[a-z_]+(?<!_result)(?<!_size)"
    r"|(subprocess|commands)\.(Popen|run|call|check_call|check_output|getoutput|getstatusoutput)"
)
"""Matches dangerous functions that no legitimate checkpoint calls.

The unpickler never calls any function, but a file that tries to call one of these is rejected all the same.
"""


class StandIn:
    """An inert placeholder for a class, function or object in a pickle, which records what the pickle does with it.

    Attributes:
        name: The qualified name of the class or function. For an object, the name of the callable that created it.
        arguments: For an object, the arguments of the call that created it. None for a class or function.
        state: The value that the pickle passed to the object's `__setstate__`, if any.
        items: The entries that the pickle added to the object, if it is like a dict or a list.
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
                f"loading the file would run code ({self.name:.80}), so it was not loaded; save a state dict instead"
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
    """Return the (key or index, value) pairs of a dict, list, tuple or `StandIn`. Any other value has none."""
    if isinstance(thing, StandIn):
        return thing.items.items()
    if isinstance(thing, dict):
        return thing.items()
    return enumerate(thing) if isinstance(thing, list | tuple) else ()


class _Unpickler(pickle._Unpickler):
    """An unpickler that replaces every class and function with a `StandIn`.

    It extends the pure-Python unpickler, because the C one does not accept a `StandIn` instance as a class.
    """

    def find_class(self, module: str, name: str) -> StandIn:
        return StandIn.named(f"{_PYTHON_2_MODULES.get(module, module)}.{name}")

    def persistent_load(self, key: Any) -> Any:
        if key[0] == "module":  # The legacy format saves a module's class together with its source code.
            return key[1]
        self.storages.append(storage := StandIn.named(STORAGE, tuple(key[1:])))
        return storage

    storages: list[StandIn]


def read_pickle(stream: io.BytesIO) -> tuple[Any, list[StandIn]]:
    """Read the next pickle in a stream, and return its value and a `StandIn` for each torch storage that it
    refers to.
    """
    start = stream.tell()
    # Besides counting instructions, this first pass verifies that no length field points past the end of the data.
    for count, _ in enumerate(pickletools.genops(stream)):
        if count == MAX_PICKLE_INSTRUCTIONS:
            raise ArenaError(
                f"the file's pickle is over the limit of {MAX_PICKLE_INSTRUCTIONS:,} instructions; "
                "save the network's state dict alone"
            )
    stream.seek(start)
    unpickler = _Unpickler(stream, encoding="latin-1")
    unpickler.storages = []
    return unpickler.load(), unpickler.storages


def is_pickle_of(saved: object, value: object) -> bool:
    """Return whether `saved`, a value from `read_pickle`, matches what pickling `value` gives.

    If unsure, return False.
    """
    try:
        return _are_alike(saved, read_pickle(io.BytesIO(pickle.dumps(value, _TORCH_PICKLE_PROTOCOL)))[0])
    except Exception:  # Pickling may raise anything, and a cyclic object causes a RecursionError.
        return False


def _are_alike(first: Any, second: Any) -> bool:
    """Compare two unpickled values recursively, ignoring which Python module defined each class."""
    if type(first) is not type(second):
        return False
    if isinstance(first, StandIn):  # The class may have been saved from another module, such as `__main__`.
        first, second = (
            (each.name.rpartition(".")[2], each.arguments, each.state, each.items) for each in (first, second)
        )
    elif isinstance(first, dict):
        first, second = list(first.items()), list(second.items())
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_are_alike, first, second))
    return bool(first == second)
