"""Finding the networks with PathogenEngine's architecture in a checkpoint, and choosing one if there are several."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from players.networks.checkpoints.averages import Tensors, averaged_copies
from players.networks.checkpoints.contents import QUANTISED, Contents, OtherArchitecture, SavedModule, SavedTensor
from players.networks.checkpoints.names import WRAPPER, is_for_training, is_trainer_state, quoted, unwrapped, words
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_STEM = re.compile(rf"(.*)conv0\.(?:{WRAPPER})*(?:weight\w*|parametrizations\.weight\..*)", re.DOTALL)
_USUAL = r"model|net|network|module|state|dict|weights|orig|mod"
_COPY = re.compile(
    rf"({_USUAL})?(ema|swa|avg|averaged?|shadow|best|target|old|older|prev|previous|teacher|opponent)({_USUAL})?"
)
_QUANTISED = re.compile(
    r"\.(_packed_params|zero_point|qweight|weight_scale|\w*fake_quant\w*|activation_post_process)\b"
)
_BUFFER = re.compile(r"\.(running_mean|running_var|num_batches_tracked)$")
_PARAMETER = re.compile(r"(conv0|bn0|resblocks0\.[0-9]+\.\w+|[a-z]+_(conv|bn|fc))\.(weight|bias)")
_TOP_LEVEL = "."


@dataclass(frozen=True, slots=True)
class Selection:
    """The tensors and modules of the one network that was chosen for loading from a checkpoint file.

    Their names are those that the network itself uses. For example, a tensor that was saved as
    `model._orig_mod.conv0.weight` is called `conv0.weight`.
    """

    tensors: dict[str, SavedTensor]
    modules: list[tuple[str, SavedModule]]
    beside: list[str]
    """The names of any leftover tensors in the file, which are not part of a network or of an optimiser's state.

    Scalars, such as a step count, are not listed.
    """
    notes: list[str]


def select_network(contents: Contents, key: str | None) -> Selection:
    """Find the networks with PathogenEngine's architecture in a checkpoint, and choose one.

    Args:
        contents: The checkpoint.
        key: The user's choice of network, or None for the default.

    Raises:
        OtherArchitecture: If the checkpoint has tensors, but no network with that architecture.
        ArenaError: If the checkpoint has no tensors, the network is quantised, or the choice is ambiguous.
    """
    stems = {match[1]: name for name in contents.tensors if (match := _STEM.fullmatch(name))}
    with_value = {name.partition("value_fc.")[0] for name in contents.tensors if "value_fc." in name}
    candidates = {prefix: stems[prefix] in contents.in_objects for prefix in stems if prefix in with_value}
    if not candidates:
        _refuse_quantised(contents.tensors, contents.modules.items())
        holds = contents.summary()
        problem = f"this is not a Pathogen network of a known architecture: it has no `conv0` and `value_fc` ({holds})"
        raise OtherArchitecture(problem) if contents.tensors else ArenaError(problem)

    def names_under(prefix: str, names: Iterable[str]) -> list[tuple[str, str]]:
        """Return a (relative name, full path) pair for each of `names` that belongs to the network at `prefix`."""
        nested = tuple(other for other in stems if other != prefix and other.startswith(prefix))
        nested = tuple(other for other in nested if not other.startswith(f"{prefix}resblocks0."))
        inside = (name for name in names if name.startswith(prefix) and not name.startswith(nested))
        return [(unwrapped(name.removeprefix(prefix)), name) for name in inside]

    networks = {
        each: {short: contents.tensors[name] for short, name in names_under(each, contents.tensors)}
        for each in candidates
    }
    complete = {each: tensors for each, tensors in networks.items() if any(map(_BUFFER.search, tensors))} or networks
    orders = [[name for name in tensors if _PARAMETER.fullmatch(name)] for tensors in complete.values()]
    averages = averaged_copies(contents.tensors, complete, orders)
    networks = {each: tensors for each, tensors in networks.items() if each not in averages}
    prefix, tensors, notes = choose_network(networks, averages, key, filter(candidates.get, candidates))
    if twice := [
        short
        for short, count in Counter(short for short, _ in names_under(prefix, contents.tensors)).items()
        if count > 1
    ]:
        raise ArenaError(
            f"{quoted(twice[:1])} is in the file twice, with and without a wrapper prefix such as `module.`"
        )
    modules = [(short, contents.modules[name]) for short, name in names_under(prefix, contents.modules)]
    _refuse_quantised(tensors, modules)
    if extra := [short for short, _ in names_under(prefix, contents.extra_states) if not is_for_training(short)]:
        raise OtherArchitecture(f"{quoted(extra[:1])} is extra state, which PathogenEngine's network does not have")
    modules += _chained_with(prefix, contents)
    return Selection(tensors, modules, _beside((*stems, *averages), contents), notes)


def choose_network(
    networks: dict[str, Tensors], averages: dict[str, Tensors], key: str | None, in_objects: Iterable[str] = ()
) -> tuple[str, Tensors, list[str]]:
    """Choose among a checkpoint's complete networks and its averaged weights (such as an EMA), which lack buffers.

    Args:
        networks: The tensors of each complete network, keyed by path prefix.
        averages: The result of `averaged_copies`. An averaged copy is chosen only if `key` names it, and its missing
            tensors then come from the default network.
        key: The user's choice of network, or None for the default.
        in_objects: The prefixes of networks that are inside a non-module object, such as a trainer.

    Returns:
        The prefix of the complete network that was used, the tensors to load, and notes for the user.
    """
    candidates = dict.fromkeys(networks, False) | {prefix: True for prefix in in_objects if prefix in networks}
    prefix, notes = choose_prefix(candidates, key, averages)
    if prefix in averages:
        average, name = averages[prefix], _keys([prefix])[prefix]
        prefix, _ = choose_prefix(candidates, None)
        notes.append(
            f"{quoted([name])} holds only parameters, so any buffers are taken from {quoted(_keys([prefix]).values())}"
        )
        chosen = networks[prefix] | average
    else:
        chosen = networks[prefix]
    # If the network is at the root of the file, its tensors include any averaged copy and its settings. Drop those.
    nested = {each.removeprefix(prefix).partition(".")[0] for each in averages if each.startswith(prefix)}
    return prefix, {name: tensor for name, tensor in chosen.items() if name.partition(".")[0] not in nested}, notes


def choose_prefix(
    candidates: dict[str, bool], key: str | None, by_key_only: Iterable[str] = ()
) -> tuple[str, list[str]]:
    """Choose one of a checkpoint's networks by its path prefix.

    The default is a network that is not inside another object, is not named like a copy (such as `ema` or `best`), and
    has a common name (such as `model`), in that order of priority.

    Args:
        candidates: For each network's prefix, whether the network is inside a non-module object, such as a trainer.
        key: The user's choice of network, or None for the default.
        by_key_only: Further prefixes that `key` may select, but that are never the default.

    Returns:
        The chosen prefix, and a list that holds a note for the user if the default was chosen from several networks.

    Raises:
        ArenaError: If `key` does not match exactly one network, or if several networks tie for the default.
    """

    def rank(prefix: str) -> tuple[bool, ...]:
        return (
            candidates[prefix],
            any(map(_COPY.fullmatch, words(prefix))),
            not all(re.fullmatch(_USUAL, word) for word in words(prefix)),
        )

    keys = _keys([*candidates, *by_key_only])
    if key is not None:
        return _prefix_for(key, keys), []
    prefix = min(candidates, key=rank)
    if len(equals := [keys[other] for other in candidates if rank(other) == rank(prefix)]) > 1:
        raise ArenaError(f"the file holds several networks ({quoted(equals)}); choose one with {option('key')}")
    note = (
        f"the file holds {len(keys)} networks ({quoted(keys.values())}); took the one under "
        f"{quoted([keys[prefix]])}, and you can choose another with {option('key')}"
    )
    return prefix, [note] if len(keys) > 1 else []


def _chained_with(prefix: str, contents: Contents) -> list[tuple[str, SavedModule]]:
    """Return the layers that run before or after the network at `prefix`, if it was saved inside a `Sequential`."""
    chains = tuple(
        path
        for path, module in contents.modules.items()
        if module.kind.endswith(".Sequential") and prefix.startswith(path)
    )
    others = ((path, module) for path, module in contents.modules.items() if path.startswith(chains))
    return [(path, module) for path, module in others if not path.startswith(prefix) and not prefix.startswith(path)]


def _beside(networks: tuple[str, ...], contents: Contents) -> list[str]:
    """Return the names of a checkpoint's leftover tensors, which are part of none of its networks.

    Scalars and training state, such as an optimiser's, are not listed. `networks` holds the networks' name prefixes,
    such as `model.`.
    """
    return [
        name
        for name, tensor in contents.tensors.items()
        if tensor.shape and not (name.startswith(networks) or is_trainer_state(name) or name in contents.in_objects)
    ]


def _keys(prefixes: list[str]) -> dict[str, str]:
    """Map each network's name prefix to the value of the `key` option that selects it, such as `model.` to `model`."""
    return {prefix: prefix.rstrip("._/") or _TOP_LEVEL for prefix in prefixes}


def _prefix_for(key: str, keys: dict[str, str]) -> str:
    """Return the name prefix of the network in a checkpoint that the user's `key` option selects.

    An exact match is preferred. Otherwise `key` may be part of a dotted prefix, ignoring case: `ema` selects
    `state.EMA.`, provided that it matches no other network.
    """
    exact = [prefix for prefix, name in keys.items() if key in (prefix, name)]
    part = f".{key.strip('.').replace('/', '.').lower()}."
    found = exact or [prefix for prefix, name in keys.items() if part in f".{name.lower()}."]
    if len(found) != 1:
        problem = "matches more than one network" if found else "names no network"
        raise ArenaError(f"{option('key', key)} {problem}; the file has {quoted(keys.values(), 20)}")
    return found[0]


def _refuse_quantised(tensors: dict[str, SavedTensor], modules: Iterable[tuple[str, SavedModule]]) -> None:
    signs = [name for name, tensor in tensors.items() if tensor.form == QUANTISED or _QUANTISED.search(name)]
    signs += [path.rstrip(".") for path, module in modules if re.match(r"torch\..*\.quantized\.", module.kind)]
    if signs:
        raise ArenaError(
            f"this network is quantised ({quoted(signs[:1])}), which cannot be read; use its floating-point weights"
        )
