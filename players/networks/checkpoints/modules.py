"""Checking that a pickled module has the same layers and settings as the standard network of PathogenEngine.

A pickle does not contain the code of `forward`, so the check compares what it does contain: classes, attributes and
hooks.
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
"""Matches the names of torch's layer classes that leave values unchanged in eval mode."""
_ACTIVATION_WORDS = {"relu", "act", "activation", "nonlinearity", "nonlin"}
_KNOWN_HOOKS = ("torch.nn.utils.prune.", "torch.nn.utils.weight_norm.", "torch.nn.utils.spectral_norm.")
_FUNCTIONS = re.compile(r"torch\.(nn\.functional|_C\._nn|_C\._VariableFunctionsClass|_VariableFunctionsClass)\.")
_HARMLESS_FUNCTIONS = re.compile(r"relu_?|flatten|dropout\w*|\w*_loss|\w*cross_entropy\w*|kl_div")


def check_modules(saved: list[tuple[str, SavedModule]], ours: nn.Module) -> None:
    """Check that a checkpoint's pickled modules match the built-in residual network that would run their weights.

    Args:
        saved: Each pickled module with its dotted path. Losses and metrics are skipped.
        ours: The arena's tower.

    Raises:
        OtherArchitecture: If a pickled module may compute something different from the tower.
    """
    layers = dict(ours.named_modules())
    for path, module in saved:
        name = path.removesuffix(".")
        if is_for_training(name) or module.kind.startswith(("torch.nn.modules.loss.", "torchmetrics.")):
            continue
        if difference := _hook(module) or _difference(name, module, layers.get(name)):
            what = quoted([name]) if name else "the module"
            raise OtherArchitecture(f"{what} {difference}, unlike PathogenEngine's network")


def _difference(name: str, module: SavedModule, ours: nn.Module | None) -> str | None:
    """Describe how a pickled layer differs from `ours`, the tower's layer of that name, or return None if
    it does not.
    """
    children = [str(child) for child, _ in entries(module.attributes["_modules"])]
    if len(children) == 1 and re.fullmatch(WRAPPER, f"{children[0]}."):
        return None  # This is a wrapper. The module inside it is checked separately, under the same name.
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
            return f"has {setting}={value!r:.40} instead of {allowed[0]!r}"
    return None


def _may_be_added(name: str, kind: str) -> bool:
    """Return whether a pickled layer that the arena's built-in network (the tower) lacks can safely be ignored.

    It is harmless if the tower applies the same operation as a function, such as ReLU, or if it has no effect on play.
    """
    last = set(words(name.rpartition(".")[2]))
    if kind == "Tanh":
        return "." not in name and ("value" in last or not last & _ACTIVATION_WORDS) and "policy" not in last
    if last & _ACTIVATION_WORDS:
        return kind == "ReLU"
    if kind == "Sigmoid":
        return "valid" in last  # The `valid` head is not used in play.
    return kind == "ReLU" or bool(_NO_EFFECT.fullmatch(kind))


def _settings(ours: nn.Module) -> dict[str, list[Any]]:
    """Return the values that a pickled layer's settings, such as `padding`, may have if it is to match `ours`.

    `ours` is a layer of the arena's built-in network. Each setting's name maps to a list of equivalent values, such as
    `(1, 1)`, `1` and `same`, which begins with the value that `ours` has.
    """
    if isinstance(ours, nn.BatchNorm2d):
        return {"eps": [ours.eps]}
    if not isinstance(ours, nn.Conv2d):
        return {}
    ones = [(1, 1), (1,), 1]
    if ours.kernel_size == (1, 1):
        return {"stride": ones, "groups": [1], "padding": [(0, 0), (0,), 0, "same", "valid"]}
    return {"stride": ones, "groups": [1], "padding": [*ones, "same"], "dilation": ones, "padding_mode": ["zeros"]}


def _hook(module: SavedModule) -> str | None:
    """Describe an overridden `forward` or an unsupported forward hook on a pickled module, or return None."""
    if "forward" in module.attributes:
        return "overrides `forward` on the instance"
    for table in ("_forward_pre_hooks", "_forward_hooks"):
        for _, hook in entries(module.attributes.get(table)):
            name = getattr(hook, "name", "?")
            is_transposed = name.endswith(".SpectralNorm") and dict(entries(hook.state)).get("dim", 0) != 0
            if not name.startswith(_KNOWN_HOOKS) or is_transposed:
                return f"has the forward hook {quoted([name])}"
    return None


def _function_attribute(module: SavedModule) -> str | None:
    """Describe an attribute that selects an unsupported activation, such as `self.act = F.gelu`, or return None.

    The attribute may hold the function itself or its name.
    """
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
