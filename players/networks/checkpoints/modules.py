"""Checking that a pickled module's layers and their settings are those that we would run.

A pickle does not hold `forward`, so this compares what it does hold: classes, attributes and hooks.
"""

import re
from typing import Any

from torch import nn

from players.networks.checkpoints.contents import OtherArchitecture, SavedModule
from players.networks.checkpoints.names import WRAPPER, is_for_training, quoted, words
from players.networks.checkpoints.unpickling import StandIn, entries

_CLASSES: dict[type[nn.Module], set[str]] = {
    nn.Conv2d: {"Conv2d"},
    nn.BatchNorm2d: {"BatchNorm2d", "SyncBatchNorm"},
    nn.Linear: {"Linear"},
}
_NO_EFFECT = re.compile(
    r"Module|ModuleList|ModuleDict|Sequential|Identity|Flatten|\w*Dropout\w*|(De)?QuantStub|FloatFunctional"
)
"""Torch's layers that change no value in eval mode."""
_ACTIVATION_WORDS = {"relu", "act", "activation", "nonlinearity", "nonlin"}
_KNOWN_HOOKS = ("torch.nn.utils.prune.", "torch.nn.utils.weight_norm.", "torch.nn.utils.spectral_norm.")
_FUNCTIONS = re.compile(r"torch\.(nn\.functional|_C\._nn|_C\._VariableFunctionsClass|_VariableFunctionsClass)\.")
_HARMLESS_FUNCTIONS = re.compile(r"relu_?|flatten|dropout\w*|\w*_loss|\w*cross_entropy\w*|kl_div")


def check_modules(saved: list[tuple[str, SavedModule]], ours: nn.Module) -> None:
    layers = dict(ours.named_modules())
    for path, module in saved:
        name = path.removesuffix(".")
        if is_for_training(name) or module.kind.startswith(("torch.nn.modules.loss.", "torchmetrics.")):
            continue
        if difference := _hook(module) or _difference(name, module, layers.get(name)):
            what = quoted([name]) if name else "the module"
            raise OtherArchitecture(f"{what} {difference}, unlike the reference's network")


def _difference(name: str, module: SavedModule, ours: nn.Module | None) -> str | None:
    children = [str(child) for child, _ in entries(module.attributes["_modules"])]
    if len(children) == 1 and re.fullmatch(WRAPPER, f"{children[0]}."):
        return None  # What it wraps is checked under the same name.
    kind = module.kind.rpartition(".")[2]
    torch_kind = kind if module.kind.startswith("torch.") else ""
    if ours is None:
        return None if _may_be_added(name, torch_kind) else f"is a {quoted([kind])}"
    if type(ours) not in _CLASSES:
        return _function_attribute(module)
    if torch_kind not in {"Module", *_CLASSES[type(ours)]}:
        return f"is a {quoted([module.kind])}"
    for setting, allowed in _settings(ours).items():
        value = module.attributes.get(setting, allowed[0])
        if (tuple(value) if isinstance(value, list) else value) not in allowed:
            return f"has {setting}={value!r:.40} in place of {allowed[0]!r}"
    return None


def _may_be_added(name: str, kind: str) -> bool:
    """Whether a layer that we have no module for is one that we run as a function, or one with no effect."""
    last = set(words(name.rpartition(".")[2]))
    if kind == "Tanh":
        return "." not in name and ("value" in last or not last & _ACTIVATION_WORDS) and "policy" not in last
    if last & _ACTIVATION_WORDS:
        return kind == "ReLU"
    if kind == "Sigmoid":
        return "valid" in last  # Play does not read that head.
    return kind == "ReLU" or bool(_NO_EFFECT.fullmatch(kind))


def _settings(ours: nn.Module) -> dict[str, list[Any]]:
    """The values of each setting that give the same results as our layer. The first is ours."""
    if isinstance(ours, nn.BatchNorm2d):
        return {"eps": [ours.eps]}
    if not isinstance(ours, nn.Conv2d):
        return {}
    ones = [(1, 1), (1,), 1]
    if ours.kernel_size == (1, 1):
        return {"stride": ones, "groups": [1], "padding": [(0, 0), (0,), 0, "same", "valid"]}
    return {"stride": ones, "groups": [1], "padding": [*ones, "same"], "dilation": ones, "padding_mode": ["zeros"]}


def _hook(module: SavedModule) -> str | None:
    if "forward" in module.attributes:
        return "has a `forward` of its own"
    for table in ("_forward_pre_hooks", "_forward_hooks"):
        for _, hook in entries(module.attributes.get(table)):
            name = getattr(hook, "name", "?")
            is_transposed = name.endswith(".SpectralNorm") and dict(entries(hook.state)).get("dim", 0) != 0
            if not name.startswith(_KNOWN_HOOKS) or is_transposed:
                return f"has the forward hook {quoted([name])}"
    return None


def _function_attribute(module: SavedModule) -> str | None:
    """An activation kept as a function or a name, as in `self.act = F.gelu`."""
    for attribute, value in module.attributes.items():
        if isinstance(value, StandIn) and value.name == "functools.partial" and value.arguments:
            value = value.arguments[0]
        name = value.name if isinstance(value, StandIn) else value
        if not isinstance(name, str) or is_for_training(attribute):
            continue
        function, said = name.rpartition(".")[2].lower(), set(words(attribute))
        is_function = isinstance(value, str) or value.arguments is None
        is_activation = _FUNCTIONS.match(name) or (is_function and said & _ACTIVATION_WORDS)
        is_value_tanh = function == "tanh" and ("value" in said or not said & _ACTIVATION_WORDS)
        if is_activation and not is_value_tanh and not _HARMLESS_FUNCTIONS.fullmatch(function):
            return f"has {quoted([attribute])} set to {quoted([function])}"
    return None
