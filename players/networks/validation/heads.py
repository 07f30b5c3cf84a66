"""Finding the policy and the value among the outputs of a custom network.

`choose_heads` makes the choice when a network is read, and raises an error if the choice is ambiguous. The choice is
stored with the model, unless `usual_heads` would make the same one. Every stored model without a recorded choice relies
on `usual_heads`, so the behaviour of that function must never change.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping

from torch import Tensor

from players.networks.checkpoints.names import quoted, words
from players.networks.layout import Heads
from players.networks.options import NO_HEAD, ReadOptions
from referee.support.errors import ArenaError
from referee.support.suggestions import option
from referee.types import ACTIONS

OUTCOMES = 3
"""The width of a value head that has one output each for a win, a draw and a loss."""
OUTPUTS_WANTED = f"policy logits [N, {ACTIONS}], a value [N], [N, 1] or [N, {OUTCOMES}], or both"
_USUAL_POLICY_NAMES = ("policy", "policy_logits", "logits", "pi", "p")
_USUAL_VALUE_NAMES = ("value", "values", "v")
_FILLER_WORDS = re.compile(r"out|outputs?|heads?|preds?|log|logits?|probs?|probabilit(y|ies)")
"""Matches generic words that are ignored in an output's name, such as `logits` in `policy_logits`."""
_OTHER_HEADS = re.compile(
    r"left|remaining|mlh|length|plies|ply|steps|turns|time|progress|phase|reply|response|opp|opponent|next|prev"
    r"|previous|future|soft|optimistic|own|owner|ownership|territory|valid|legal|legality|mask|understanding|gate|score"
    r"|lead|margin|material|aux|auxiliary|extra|reward|uncertainty|error|variance|std|entropy|temperature|confidence"
    r"|features|embedding|hidden|loss|draw"
)
"""Matches words in an output's name which suggest that it is neither the policy nor the value, whatever its shape."""


@dataclasses.dataclass(frozen=True, slots=True)
class _Role:
    """The rules for recognising one head, either the policy or the value, among a network's outputs.

    Attributes:
        name: `policy` or `value`.
        synonyms: The words that may be used to name this head.
        widths: The numbers of outputs per position that this head may have.
    """

    name: str
    synonyms: tuple[str, ...]
    widths: tuple[int, ...]

    def is_called(self, name: str) -> bool:
        """Return whether an output's name identifies it as this head, as `pi` or `policy_logits` does for
        the policy.
        """
        said = words(name)
        if self.name == "policy" and said == ["logits"]:
            return True
        said = [word for word in said if not _FILLER_WORDS.fullmatch(word)]
        return bool(said) and all(word in self.synonyms for word in said)

    def fits(self, tensor: Tensor, count: int) -> bool:
        """Return whether a tensor has a valid shape for this head on a batch of `count` positions."""
        return any(_has_width(tensor, count, width) for width in self.widths)


_POLICY = _Role("policy", ("policy", "pi", "p", "prior", "priors"), (ACTIONS,))
_VALUE = _Role("value", ("value", "values", "v", "wdl", "wld"), (1, OUTCOMES))


def policy_and_value(outputs: object, count: int, heads: Heads | None) -> tuple[Tensor, Tensor]:
    """Extract the policy and the value from a network's outputs.

    Args:
        outputs: What the network returned: a tensor, tuple, list, mapping or dataclass.
        count: The batch size, N.
        heads: The names of the outputs to take, or None to let `usual_heads` choose them.

    Returns:
        The float32 policy [N, 61] and value ([N] or [N, 3]). A head that the network lacks is all zeros.

    Raises:
        ArenaError: If a chosen output is missing or has the wrong shape.
    """
    heads, named = heads or usual_heads(outputs, count), named_outputs(outputs)
    try:
        policy = None if heads.policy is None else named[heads.policy]
        value = None if heads.value is None else named[heads.value]
        if policy is None:
            assert value is not None
            policy = value.new_zeros(count, ACTIONS)
        else:
            policy = policy.reshape(count, ACTIONS)
        if value is None:
            value = policy.new_zeros(count)
        else:
            value = value.reshape(count, OUTCOMES) if OUTCOMES in value.shape[1:] else value.reshape(count)
    except (KeyError, RuntimeError):
        raise _wrong_shapes(named, count) from None
    return policy.float(), value.float()


def usual_heads(outputs: object, count: int) -> Heads:
    """Choose the heads by the default rule, which applies to models that have no stored choice.

    Each head is the output that has a standard name, such as `policy` or `v`. If no output has such a name, the policy
    is the first output with 61 numbers per position, and the value is the last output with one number per position.

    Args:
        outputs: What the network returned.
        count: The batch size.

    Raises:
        ArenaError: If neither head is found.
    """
    named = {name: part for name, part in _parts(outputs).items() if isinstance(part, Tensor)}

    def candidates(usual_names: tuple[str, ...], width: int) -> list[str]:
        spellings = {name.lower(): name for name in named}
        called = [spellings[name] for name in usual_names if name in spellings]
        return [name for name in called[:1] or named if _has_width(named[name], count, width)]

    policies, values = candidates(_USUAL_POLICY_NAMES, ACTIONS), candidates(_USUAL_VALUE_NAMES, 1)
    if not (policies or values):
        raise _wrong_shapes(named, count)
    return Heads(policies[0] if policies else None, values[-1] if values else None)


def choose_heads(outputs: object, count: int, options: ReadOptions) -> Heads:
    """Choose each head by the user's option, or else by its name, or else as the only output with a suitable shape.

    Args:
        outputs: What the network returned.
        count: The batch size.
        options: The user's options, of which `policy` and `value` are used.

    Raises:
        ArenaError: If the choice is ambiguous, an option names no suitable output, or neither head is found.
    """
    named = named_outputs(outputs)
    heads = Heads(
        _choose(_POLICY, options.get("policy"), named, count), _choose(_VALUE, options.get("value"), named, count)
    )
    for role, chosen, given in (
        (_POLICY, heads.policy, options.get("policy")),
        (_VALUE, heads.value, options.get("value")),
    ):
        # If a head was not found, an unused output may be that head with the wrong shape, so ask the user.
        if chosen is None and given is None and named.keys() - {heads.policy, heads.value}:
            raise ArenaError(
                f"{_wrong_shapes(named, count)}; if it has no {role.name}, say so with {option(role.name, NO_HEAD)}"
            )
    if heads == Heads(None, None):
        raise _wrong_shapes(named, count)
    return heads


def named_outputs(outputs: object) -> dict[str, Tensor]:
    """Return every tensor in a network's outputs, keyed by dict key, field name or index. Nested names are dotted."""
    return dict(_tensors_in(outputs, ""))


def _tensors_in(outputs: object, prefix: str) -> Iterator[tuple[str, Tensor]]:
    for name, part in _parts(outputs).items():
        if isinstance(part, Tensor):
            yield prefix + name, part
        elif part is not outputs:
            yield from _tensors_in(part, f"{prefix}{name}.")


def _parts(outputs: object) -> dict[str, object]:
    """Return a container's direct children by key, field name or index.

    Any other value is returned under the name `0`.
    """
    if isinstance(outputs, Mapping):
        return {str(name): part for name, part in outputs.items()}
    if dataclasses.is_dataclass(outputs):
        return {field.name: getattr(outputs, field.name) for field in dataclasses.fields(outputs)}
    if isinstance(outputs, tuple | list):
        return dict(zip(getattr(outputs, "_fields", map(str, range(len(outputs)))), outputs, strict=True))
    return {"0": outputs}


def _choose(role: _Role, given: str | int | None, named: dict[str, Tensor], count: int) -> str | None:
    """Return the name of the output to use for one head, or None if there is none. `given` is the user's option."""
    if given is not None:
        return _as_given(role, given, named, count)
    called = [name for name in named if name.lower() == role.name] or list(filter(role.is_called, named))
    fitting = [name for name in called or named if role.fits(named[name], count)]
    if called and not fitting:
        raise _wrong_shapes(named, count)
    if len(fitting) > 1:
        raise ArenaError(
            f"{len(fitting)} of the network's outputs could be the {role.name} ({_listed(named, fitting)}); "
            f"choose one by its name or index with {option(role.name)}, or call it `{role.name}` in a dict"
        )
    if fitting and not called and any(map(_OTHER_HEADS.fullmatch, words(fitting[0]))):
        raise ArenaError(
            f"only {quoted(fitting)} is shaped like a {role.name}, but it is named like another head; "
            f"take it with {option(role.name, fitting[0])}, or play without one with {option(role.name, NO_HEAD)}"
        )
    return fitting[0] if fitting else None


def _as_given(role: _Role, given: str | int, named: dict[str, Tensor], count: int) -> str | None:
    """Return the name of the output that the user's `policy` or `value` option selects, or None for `none`.

    The option is tried as a name before it is tried as an index, because ONNX outputs often have numbers as names.
    """
    if given == NO_HEAD:
        return None
    by_index = {str(index - back): name for index, name in enumerate(named) for back in (0, len(named))}
    name = str(given) if str(given) in named else by_index.get(str(given))
    if name is None:
        raise ArenaError(f"{option(role.name, given)} names no output; the network has {_listed(named, list(named))}")
    if not role.fits(named[name], count):
        raise ArenaError(
            f"{option(role.name, given)} is not shaped like a {role.name}; "
            f"the network has {_listed(named, list(named))}"
        )
    return name


def _has_width(tensor: Tensor, count: int, width: int) -> bool:
    """Return whether a tensor has `count` rows of `width` elements each, in any shape [count, ...]."""
    return tensor.dim() > 0 and tensor.shape[0] == count and tensor.numel() == count * width


def _listed(named: dict[str, Tensor], names: list[str]) -> str:
    """Format output names and shapes for a message, as in "`wdl` [N, 3], `moves_left` [N, 1]"."""
    return ", ".join(f"{quoted([name])} [{', '.join(['N', *map(str, named[name].shape[1:])])}]" for name in names)


def _wrong_shapes(named: dict[str, Tensor], count: int) -> ArenaError:
    shapes = " and ".join(str(list(tensor.shape)) for tensor in named.values()) or "no tensor"
    return ArenaError(f"for {count} positions the network returns {shapes}; it must return {OUTPUTS_WANTED}")
