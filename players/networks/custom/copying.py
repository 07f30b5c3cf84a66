"""Copying a user's module for play, so that the copy and the original cannot affect each other.

`copy.deepcopy` is not enough. It does not copy functions, so a wrapped `forward`, a hook or a lambda stays bound to the
original module. It also fails on attributes that cannot be pickled, such as a lock, even if `forward` never uses them.
"""

import copy
import functools
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CellType, FunctionType, MethodType
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from players.networks.custom.torch_state import neutral_state
from referee.support.errors import ArenaError, one_line

_TRANSPARENT_WRAPPERS = ("torch._dynamo.", "torch.amp.")
"""The packages that define the wrappers of `torch.compile` and `torch.autocast`.

These wrappers affect only speed and rounding, so they are removed from the copy.
"""
_Module = TypeVar("_Module", bound=nn.Module)
_ATOMS = (type(None), bool, int, float, str, bytes, type, torch.dtype)


class _MissingAttribute(KeyError, AttributeError):
    """The error for a missing attribute of a copied attribute dict (a dict in which `d.key` means `d["key"]`).

    The dict's own code can catch it as a `KeyError`, and `hasattr` can catch it as an `AttributeError`.
    """


def copy_module(module: _Module, device: torch.device | None = None) -> _Module:
    """Return a deep copy of a module, with its tensors on `device` if that is given."""
    with torch.no_grad():
        return _Copier(lambda tensor: tensor.to(device, copy=True)).copy_network(module)


def copy_for_play(module: nn.Module) -> nn.Module:
    """Copy a module to the CPU in float32 and eval mode, without `torch.compile`, autocast or data-parallel wrappers.

    Raises:
        ArenaError: If the module's tensors cannot be copied, for example because they are on the `meta` device.
    """
    while isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel) or "_orig_mod" in module._modules:
        module = next(module.children())
    with neutral_state(), torch.no_grad():
        try:
            copied = _Copier(_in_float32_on_the_cpu).copy_network(module)
            copied.to("cpu").float().requires_grad_(False)
        except Exception as error:
            raise ArenaError(f"the module cannot be copied to the CPU ({one_line(error, 160)})") from None
        with suppress(NotImplementedError):  # A module from `torch.export` cannot change its train/eval mode.
            copied.eval()
    return copied


def _in_float32_on_the_cpu(tensor: Tensor) -> Tensor:
    return tensor.to("cpu", torch.float32 if tensor.is_floating_point() else None, copy=True)


@contextmanager
def refusing_calls_to(original: nn.Module | None) -> Iterator[None]:
    """Within the block, raise `OriginalWasCalled` if this thread is about to call any layer of `original`.

    This is needed because a copy can still reach the original module through a global variable that one of its methods
    reads. If `original` is None, nothing is checked.
    """
    if original is None:
        yield
        return
    layers, thread = {id(layer) for layer in original.modules()}, threading.get_ident()

    def refuse(layer: nn.Module, _inputs: object) -> None:
        if id(layer) in layers and threading.get_ident() == thread:
            raise OriginalWasCalled(
                f"the network's `forward` reaches a {type(layer).__name__} through a global variable, so the network "
                "cannot be copied; call each layer through `self`"
            )

    with nn.modules.module.register_module_forward_pre_hook(refuse):
        yield


class OriginalWasCalled(ArenaError):
    """Raised when the copy of a module is about to call a layer of the original module."""


class _Copier:
    """A deep copier that also rebinds functions to the copied objects, and shares objects that cannot be copied.

    Args:
        convert: The function that copies each tensor, and may change its device or dtype.
    """

    def __init__(self, convert: Callable[[Tensor], Tensor]) -> None:
        self._convert = convert
        self._memo: dict[int, Any] = {}
        """The copies made so far, keyed by the `id` of the original, in the memo format of `copy.deepcopy`."""
        self._parts: set[int] = set()
        """The `id` of each of the network's layers, parameters and buffers."""

    def copy_network(self, network: _Module) -> _Module:
        tensors = [*network.parameters(), *network.buffers()]
        self._parts = {id(part) for part in (*network.modules(), *tensors)}
        for tensor in tensors:
            self.copy(tensor)
        # Create all layers before copying their attributes, so that any reference to a layer resolves to its copy.
        layers = [layer for layer in network.modules() if _is_plain_module(layer)]
        self._memo |= {id(layer): object.__new__(type(layer)) for layer in layers}
        for layer in layers:
            self._fill(self._memo[id(layer)], layer)
        copied: _Module = self.copy(network)
        return copied

    def copy(self, value: Any) -> Any:
        if isinstance(value, _ATOMS):
            return value
        if id(value) not in self._memo:
            self._remember(value, self._new_copy(value))
        return self._memo[id(value)]

    def _remember(self, value: object, copied: Any) -> Any:
        self._memo[id(value)] = copied
        self._memo.setdefault(id(self._memo), []).append(value)  # Keep it alive, so its `id` is not reused.
        return copied

    def _new_copy(self, value: Any) -> Any:
        kind: Any = type(value)
        if isinstance(value, Tensor):
            return self._tensor(value)
        if isinstance(value, nn.Module):
            return self._module(value)
        if kind in (list, tuple):
            return kind(map(self.copy, value))
        if kind in (dict, OrderedDict) or (isinstance(value, dict) and _raises_key_errors(value)):
            return self._dict(value)
        if kind is FunctionType:
            return self._function(value)
        if kind is MethodType:
            return MethodType(self.copy(value.__func__), self.copy(value.__self__))
        if kind is functools.partial:
            return functools.partial(self.copy(value.func), *self.copy(value.args), **self.copy(value.keywords))
        if kind is weakref.ref and id(value()) in self._parts:
            return weakref.ref(self.copy(value()))
        if callable(value) and kind.__new__ is object.__new__ and hasattr(value, "__dict__"):
            return self._fill(self._remember(value, object.__new__(kind)), value)
        return self._deep_copy_or_same(value)

    def _tensor(self, tensor: Tensor) -> Tensor:
        """Copy a tensor or parameter of any shape, including its Python attributes."""
        if type(tensor) not in (Tensor, nn.Parameter):
            return copy.deepcopy(tensor, self._memo)
        data = self._convert(tensor.detach())
        copied = nn.Parameter(data, tensor.requires_grad) if isinstance(tensor, nn.Parameter) else data
        vars(copied).update(vars(tensor))
        return copied

    def _module(self, module: nn.Module) -> Any:
        if "_orig_mod" in module._modules:
            return self.copy(module._orig_mod)
        if _is_plain_module(module):
            return self._fill(self._remember(module, object.__new__(type(module))), module)
        copied = copy.deepcopy(module, self._memo)
        if isinstance(copied, torch.jit.ScriptModule):  # Its parameters become plain tensors, which break export.
            for layer in copied.modules():
                for name, tensor in list(layer.named_parameters(recurse=False)):
                    setattr(layer, name, nn.Parameter(tensor.detach(), tensor.is_floating_point()))
        return copied

    def _fill(self, copied: Any, original: object) -> Any:
        """Copy the instance attributes of `original` to `copied`, except for a compiled `forward`, and
        return `copied`.
        """
        attributes = {name: value for name, value in vars(original).items() if name != "_compiled_call_impl"}
        vars(copied).update({name: self.copy(value) for name, value in attributes.items()})
        return copied

    def _dict(self, original: dict[Any, Any]) -> dict[Any, Any]:
        kind: Any = OrderedDict if isinstance(original, OrderedDict) else dict
        is_plain = type(original) is kind
        copied: dict[Any, Any] = kind.__new__(kind if is_plain else _with_attribute_errors(type(original)))
        self._remember(original, copied)
        for key, value in kind.items(original):
            kind.__setitem__(copied, key, self.copy(value))
        return copied if is_plain or not type(original).__dictoffset__ else self._fill(copied, original)

    def _function(self, function: FunctionType) -> Any:
        """Copy a function that refers to the network, so that its closure, defaults and globals refer to the copy."""
        if function.__globals__.get("__name__", "").startswith(_TRANSPARENT_WRAPPERS) and "__wrapped__" in vars(
            function
        ):
            return self.copy(vars(function)["__wrapped__"])
        if not self._reaches_network(function, set()):
            return function
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copied = FunctionType(function.__code__, dict(function.__globals__), function.__name__, None, cells)
        self._remember(function, copied)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The closure variable is not assigned yet.
                cell.cell_contents = self._rebound(original.cell_contents)
        copied.__globals__.update({name: self._rebound(value) for name, value in _globals_of(function).items()})
        copied.__defaults__, copied.__kwdefaults__ = map(
            self._rebound, (function.__defaults__, function.__kwdefaults__)
        )
        return copied

    def _rebound(self, value: object) -> Any:
        return self.copy(value) if self._reaches_network(value, set()) else value

    def _reaches_network(self, value: Any, seen: set[int]) -> bool:
        """Return whether a value is a layer or tensor of the network, or a callable or container that refers to one."""
        if id(value) in self._parts:
            return True
        if id(value) in seen:
            return False
        seen.add(id(value))
        return any(self._reaches_network(held, seen) for held in _held_by(value))

    def _deep_copy_or_same(self, value: object) -> object:
        if hasattr(type(value), "__del__"):  # Discarding a copy could close the file or process that it owns.
            return value
        memo = dict(self._memo)  # Use a scratch memo, since a failed copy leaves incomplete objects in it.
        try:
            copied = copy.deepcopy(value, memo)
        except Exception:
            return value
        self._memo.update(memo)
        return copied


def _is_plain_module(module: nn.Module) -> bool:
    """Return whether a module can be copied attribute by attribute.

    TorchScript and FX modules cannot, since they hold further state and define their own deep copy. Nor can a
    `torch.compile` wrapper.
    """
    return not isinstance(module, torch.jit.ScriptModule | torch.fx.GraphModule) and "_orig_mod" not in module._modules


def _held_by(value: Any) -> list[object]:
    """Return the objects that a function, method, partial, container, module or callable object directly refers to."""
    kind = type(value)
    if kind is FunctionType:
        closure = []
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # The closure variable is not assigned yet.
                closure.append(cell.cell_contents)
        is_torchs = value.__globals__.get("__name__", "").partition(".")[0] == "torch"
        return [*closure, value.__defaults__, value.__kwdefaults__, *(() if is_torchs else _globals_of(value).values())]
    if kind is MethodType:
        return [value.__self__, value.__func__]
    if kind is functools.partial:
        return [value.func, value.args, value.keywords]
    if kind in (list, tuple, dict):
        return list(value.values() if kind is dict else value)
    if isinstance(value, nn.Module):
        return list(value.children())
    is_callable_object = callable(value) and not isinstance(value, type) and kind.__dictoffset__
    return list(vars(value).values()) if is_callable_object else []


def _globals_of(function: FunctionType) -> dict[str, object]:
    return {name: function.__globals__[name] for name in function.__code__.co_names if name in function.__globals__}


def _raises_key_errors(value: object) -> bool:
    """Return whether reading a missing attribute raises `KeyError`, as when `__getattr__` returns `self[name]`."""
    try:
        hasattr(value, "_an_absent_attribute_")
    except KeyError:
        return True
    return False


@functools.cache
def _with_attribute_errors(kind: Any) -> type:
    """Return a subclass of a dict class on which `hasattr` returns False instead of raising `KeyError`.

    Torch calls `hasattr` on a module's attributes while it traces the module.
    """

    def get_attribute(self: object, name: str) -> object:
        try:
            return kind.__getattr__(self, name)
        except KeyError:
            raise _MissingAttribute(name) from None

    return type(kind.__name__, (kind,), {"__getattr__": get_attribute})
