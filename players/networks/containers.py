"""Getting tensors out of the files that people have, without running code from them."""

import io
import pickle
import pickletools
import re
import sys
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, Literal

import safetensors.torch
import torch
from torch import Tensor

from referee.errors import ArenaError, one_line

Container = Literal["torch", "safetensors", "torchscript", "export"]

_HARMLESS = re.compile(
    r"(torch|numpy|argparse|collections|datetime|pathlib)\..*|types\.SimpleNamespace|_codecs\.encode"
    r"|builtins\.(set|frozenset|bytearray|complex|slice|list|dict|int|float)"
)
_MAX_DEPTH = 32


class _StandIn:
    """Takes the place of any class or function, keeps the attributes, and does nothing."""

    dump_patches = False

    def __init__(self, *_arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            self.__dict__.update(state)


def _is_harmless(name: str) -> bool:
    """Whether a pickle that names this is an ordinary checkpoint. Even so, only torch's own tensors get built."""
    package, *_, thing = name.split(".")
    is_users_class = thing[:1].isupper() and (package == "__main__" or package not in sys.stdlib_module_names)
    return is_users_class or _HARMLESS.fullmatch(name) is not None


def _stand_in_for(name: str) -> Any:
    return (lambda *_factory: {}) if name == "collections.defaultdict" else _StandIn


def identify(data: bytes) -> Container:
    if not data:
        raise ArenaError("the file is empty")
    if data.startswith(b"version https://git-lfs"):
        raise ArenaError("this is a Git LFS pointer, not the weights; fetch them with `git lfs pull`")
    if data.startswith(b"PK"):
        return _identify_zip(data)
    if data[8:9] == b"{":
        return "safetensors"
    if data.startswith(b"\x80"):
        return "torch"
    raise ArenaError("this is neither a PyTorch checkpoint nor a safetensors file")


def _identify_zip(data: bytes) -> Container:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = {name.partition("/")[2] for name in archive.namelist()}
            # Torch does not notice a flipped byte. It can also be told to write no checksums.
            damaged = archive.testzip() if any(member.CRC for member in archive.infolist()) else None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError):
        raise ArenaError("the file is truncated or damaged: its zip archive cannot be read") from None
    if damaged:
        raise ArenaError(f"the file is damaged: {damaged} fails its checksum")
    if "archive_format" in names:
        return "export"
    if "data.pkl" not in names:
        raise ArenaError("this zip archive is no PyTorch checkpoint")
    return "torchscript" if "constants.pkl" in names else "torch"


def safetensors_contents(data: bytes) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(data)
    except safetensors.SafetensorError as error:
        raise ArenaError(f"the safetensors file is truncated or damaged ({error})") from None


def torch_contents(data: bytes) -> dict[str, Tensor]:
    """Every tensor in a `torch.save` file, by its dotted path through dicts, lists and modules."""
    try:
        names = set(_globals(data))
        if code := sorted(name for name in names if not _is_harmless(name)):
            raise ArenaError(
                f"loading it would run code ({code[0]:.80}), so it was not loaded; save a state dict instead"
            )
        stand_ins: list[Any] = [(_stand_in_for(name), name) for name in names]
        with warnings.catch_warnings(action="ignore"), torch.serialization.safe_globals(stand_ins):
            root = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except ArenaError:
        raise
    except pickle.UnpicklingError as error:
        cause = str(error).partition("WeightsUnpickler error:")[2].strip().partition("\n")[0] or str(error)
        raise ArenaError(f"it holds something that cannot be loaded safely: {cause:.120}") from None
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise ArenaError(f"the file is truncated or damaged ({one_line(error, 120)})") from None
    return dict(_tensors(root, (), set()))


def _globals(data: bytes) -> Iterator[str]:
    pickles = 4  # The old container has three small ones before the object's.
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            data = archive.read(next(name for name in archive.namelist() if name.endswith("/data.pkl")))
        pickles = 1
    stream = io.BytesIO(data)
    for _ in range(pickles):
        for operation, argument, _position in pickletools.genops(stream):
            if operation.name == "GLOBAL":
                name = str(argument).replace("__builtin__ long", "builtins int")  # Python 2's names
                yield name.replace("__builtin__ ", "builtins ").replace(" ", ".")
            elif operation.name == "FRAME":
                raise ArenaError("it uses pickle protocol 4 or later; save it with `torch.save`'s default")
        if stream.tell() == len(data):
            return


def _tensors(thing: object, path: tuple[str, ...], seen: set[int]) -> Iterator[tuple[str, Tensor]]:
    if isinstance(thing, Tensor):
        yield ".".join(path), thing.detach()
        return
    if id(thing) in seen or len(path) > _MAX_DEPTH:
        return
    seen.add(id(thing))
    if isinstance(thing, _StandIn):
        for part in ("_parameters", "_buffers", "_modules"):
            yield from _tensors(vars(thing).get(part), path, seen)
    elif isinstance(thing, dict | list | tuple):
        for key, value in thing.items() if isinstance(thing, dict) else enumerate(thing):
            yield from _tensors(value, (*path, str(key)), seen)
