"""Finding the reference's networks in a checkpoint, and choosing one."""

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
    """One network of a checkpoint. Its tensors and modules are named from its own root, without wrappers."""

    tensors: dict[str, SavedTensor]
    modules: list[tuple[str, SavedModule]]
    beside: list[str]
    """Tensors elsewhere in the file that belong to no network and no optimiser. Single numbers are not listed."""
    notes: list[str]


def select_network(contents: Contents, key: str | None) -> Selection:
    stems = {match[1]: name for name in contents.tensors if (match := _STEM.fullmatch(name))}
    with_value = {name.partition("value_fc.")[0] for name in contents.tensors if "value_fc." in name}
    candidates = {prefix: stems[prefix] in contents.in_objects for prefix in stems if prefix in with_value}
    if not candidates:
        _refuse_quantised(contents.tensors, contents.modules.items())
        holds = contents.summary()
        problem = f"this is not a Pathogen network of a known architecture: it has no `conv0` and `value_fc` ({holds})"
        raise OtherArchitecture(problem) if contents.tensors else ArenaError(problem)

    def own(prefix: str, names: Iterable[str]) -> list[tuple[str, str]]:
        """Return the names that belong to the network under a prefix, each within that network and in the file."""
        nested = tuple(other for other in stems if other != prefix and other.startswith(prefix))
        nested = tuple(other for other in nested if not other.startswith(f"{prefix}resblocks0."))
        inside = (name for name in names if name.startswith(prefix) and not name.startswith(nested))
        return [(unwrapped(name.removeprefix(prefix)), name) for name in inside]

    networks = {
        each: {short: contents.tensors[name] for short, name in own(each, contents.tensors)} for each in candidates
    }
    complete = {each: tensors for each, tensors in networks.items() if any(map(_BUFFER.search, tensors))} or networks
    orders = [[name for name in tensors if _PARAMETER.fullmatch(name)] for tensors in complete.values()]
    averages = averaged_copies(contents.tensors, complete, orders)
    networks = {each: tensors for each, tensors in networks.items() if each not in averages}
    prefix, tensors, notes = choose_network(networks, averages, key, filter(candidates.get, candidates))
    if twice := [
        short for short, count in Counter(short for short, _ in own(prefix, contents.tensors)).items() if count > 1
    ]:
        raise ArenaError(f"{quoted(twice[:1])} is in the file twice, with and without a wrapper's name")
    modules = [(short, contents.modules[name]) for short, name in own(prefix, contents.modules)]
    _refuse_quantised(tensors, modules)
    if extra := [short for short, _ in own(prefix, contents.extra_states) if not is_for_training(short)]:
        raise OtherArchitecture(f"{quoted(extra[:1])} is extra state, which the reference's network does not have")
    modules += _chained_with(prefix, contents)
    return Selection(tensors, modules, _beside((*stems, *averages), contents), notes)


def choose_network(
    networks: dict[str, Tensors], averages: dict[str, Tensors], key: str | None, in_objects: Iterable[str] = ()
) -> tuple[str, Tensors, list[str]]:
    """Choose among a checkpoint's complete networks and its averages that have no buffers.

    Args:
        networks: The tensors of each complete network, by its prefix.
        averages: What `averaged_copies` found. One is taken only by `key`, with the rest of the usual network.
        key: The user's choice, if any.
        in_objects: The prefixes that lie inside some other object, such as a trainer.

    Returns:
        The prefix of the complete network that was used, the tensors to load, and notes.
    """
    candidates = dict.fromkeys(networks, False) | {prefix: True for prefix in in_objects if prefix in networks}
    prefix, notes = choose_prefix(candidates, key, averages)
    if prefix in averages:
        average, name = averages[prefix], _keys([prefix])[prefix]
        prefix, _ = choose_prefix(candidates, None)
        notes.append(
            f"{quoted([name])} holds only parameters, so any buffers are those of {quoted(_keys([prefix]).values())}"
        )
        chosen = networks[prefix] | average
    else:
        chosen = networks[prefix]
    # Where the network is at the top of the file, an average and its settings lie among the network's own tensors.
    nested = {each.removeprefix(prefix).partition(".")[0] for each in averages if each.startswith(prefix)}
    return prefix, {name: tensor for name, tensor in chosen.items() if name.partition(".")[0] not in nested}, notes


def choose_prefix(
    candidates: dict[str, bool], key: str | None, by_key_only: Iterable[str] = ()
) -> tuple[str, list[str]]:
    """Which of a file's networks to take, and a note if there was a choice.

    `candidates` says of each one's prefix whether it lies inside some other object, such as a trainer. The
    prefixes `by_key_only` are named in the note, but are never the default.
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
        f"{quoted([keys[prefix]])}, and {option('key')} takes another"
    )
    return prefix, [note] if len(keys) > 1 else []


def _chained_with(prefix: str, contents: Contents) -> list[tuple[str, SavedModule]]:
    """The layers that run before or after the network, where it was saved inside a `Sequential`."""
    chains = tuple(
        path
        for path, module in contents.modules.items()
        if module.kind.endswith(".Sequential") and prefix.startswith(path)
    )
    others = ((path, module) for path, module in contents.modules.items() if path.startswith(chains))
    return [(path, module) for path, module in others if not path.startswith(prefix) and not prefix.startswith(path)]


def _beside(networks: tuple[str, ...], contents: Contents) -> list[str]:
    return [
        name
        for name, tensor in contents.tensors.items()
        if tensor.shape and not (name.startswith(networks) or is_trainer_state(name) or name in contents.in_objects)
    ]


def _keys(prefixes: list[str]) -> dict[str, str]:
    """What a user calls the network under each prefix."""
    return {prefix: prefix.rstrip("._/") or _TOP_LEVEL for prefix in prefixes}


def _prefix_for(key: str, keys: dict[str, str]) -> str:
    """An exact match, or else the only network whose path has the key in it, in any case."""
    exact = [prefix for prefix, name in keys.items() if key in (prefix, name)]
    part = f".{key.strip('.').replace('/', '.').lower()}."
    found = exact or [prefix for prefix, name in keys.items() if part in f".{name.lower()}."]
    if len(found) != 1:
        problem = "fits more than one network" if found else "names no network"
        raise ArenaError(f"{option('key', key)} {problem}; the file has {quoted(keys.values(), 20)}")
    return found[0]


def _refuse_quantised(tensors: dict[str, SavedTensor], modules: Iterable[tuple[str, SavedModule]]) -> None:
    signs = [name for name, tensor in tensors.items() if tensor.form == QUANTISED or _QUANTISED.search(name)]
    signs += [path.rstrip(".") for path, module in modules if re.match(r"torch\..*\.quantized\.", module.kind)]
    if signs:
        raise ArenaError(
            f"this network is quantised ({quoted(signs[:1])}), which cannot be read; use its floating-point weights"
        )
