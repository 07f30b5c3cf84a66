"""Finding the policy and the value among whatever somebody's own network returns.

`choose_heads` decides when a network is read, and refuses what it cannot know. Its choice is stored with the model,
unless `usual_heads` makes the same one. That rule plays every model that has no stored choice, so it must never change.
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
"""The width of a value head that has a number each for a win, a draw and a loss."""
OUTPUTS_WANTED = f"policy logits [N, {ACTIONS}], a value [N], [N, 1] or [N, {OUTCOMES}], or both"
_USUAL_POLICY_NAMES = ("policy", "policy_logits", "logits", "pi", "p")
_USUAL_VALUE_NAMES = ("value", "values", "v")
_FILLER_WORDS = re.compile(r"out|outputs?|heads?|preds?|log|logits?|probs?|probabilit(y|ies)")
"""Words that a head's name may have beside its own, as in `policy_logits`."""
_OTHER_HEADS = re.compile(
    r"left|remaining|mlh|length|plies|ply|steps|turns|time|progress|phase|reply|response|opp|opponent|next|prev"
    r"|previous|future|soft|optimistic|own|owner|ownership|territory|valid|legal|legality|mask|understanding|gate|score"
    r"|lead|margin|material|aux|auxiliary|extra|reward|uncertainty|error|variance|std|entropy|temperature|confidence"
    r"|features|embedding|hidden|loss|draw"
)
"""Words which say that an output is neither head, whatever its shape."""


@dataclasses.dataclass(frozen=True, slots=True)
class _Role:
    """The policy or the value: what such a head is called, and how many numbers it has for a position."""

    name: str
    synonyms: tuple[str, ...]
    widths: tuple[int, ...]

    def is_called(self, name: str) -> bool:
        said = words(name)
        if self.name == "policy" and said == ["logits"]:
            return True
        said = [word for word in said if not _FILLER_WORDS.fullmatch(word)]
        return bool(said) and all(word in self.synonyms for word in said)

    def fits(self, tensor: Tensor, count: int) -> bool:
        return any(_has_width(tensor, count, width) for width in self.widths)


_POLICY = _Role("policy", ("policy", "pi", "p", "prior", "priors"), (ACTIONS,))
_VALUE = _Role("value", ("value", "values", "v", "wdl", "wld"), (1, OUTCOMES))


def policy_and_value(outputs: object, count: int, heads: Heads | None) -> tuple[Tensor, Tensor]:
    """The policy [N, 61] and the value, [N] or [N, 3], of `count` positions. A head that it lacks is all zeros."""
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
    """Each head by one of its usual names, or else the first output shaped like a policy and the last like a value."""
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
    """Each head as the user says, or by its name, or as the only output that could be it."""
    named = named_outputs(outputs)
    heads = Heads(
        _choose(_POLICY, options.get("policy"), named, count), _choose(_VALUE, options.get("value"), named, count)
    )
    for role, chosen, given in (
        (_POLICY, heads.policy, options.get("policy")),
        (_VALUE, heads.value, options.get("value")),
    ):
        # Beside a missing head, any other output may be that head in the wrong shape.
        if chosen is None and given is None and named.keys() - {heads.policy, heads.value}:
            raise ArenaError(
                f"{_wrong_shapes(named, count)}; if it has no {role.name}, say so with {option(role.name, NO_HEAD)}"
            )
    if heads == Heads(None, None):
        raise _wrong_shapes(named, count)
    return heads


def named_outputs(outputs: object) -> dict[str, Tensor]:
    """Every tensor by its key, field or index. One in a nested container has a dotted name."""
    return dict(_tensors_in(outputs, ""))


def _tensors_in(outputs: object, prefix: str) -> Iterator[tuple[str, Tensor]]:
    for name, part in _parts(outputs).items():
        if isinstance(part, Tensor):
            yield prefix + name, part
        elif part is not outputs:
            yield from _tensors_in(part, f"{prefix}{name}.")


def _parts(outputs: object) -> dict[str, object]:
    if isinstance(outputs, Mapping):
        return {str(name): part for name, part in outputs.items()}
    if dataclasses.is_dataclass(outputs):
        return {field.name: getattr(outputs, field.name) for field in dataclasses.fields(outputs)}
    if isinstance(outputs, tuple | list):
        return dict(zip(getattr(outputs, "_fields", map(str, range(len(outputs)))), outputs, strict=True))
    return {"0": outputs}


def _choose(role: _Role, given: str | int | None, named: dict[str, Tensor], count: int) -> str | None:
    if given is not None:
        return _as_given(role, given, named, count)
    called = [name for name in named if name.lower() == role.name] or list(filter(role.is_called, named))
    fitting = [name for name in called or named if role.fits(named[name], count)]
    if called and not fitting:
        raise _wrong_shapes(named, count)
    if len(fitting) > 1:
        raise ArenaError(
            f"{len(fitting)} of its outputs could be the {role.name} ({_listed(named, fitting)}); "
            f"choose one by its name or index with {option(role.name)}, or call it `{role.name}` in a dict"
        )
    if fitting and not called and any(map(_OTHER_HEADS.fullmatch, words(fitting[0]))):
        raise ArenaError(
            f"only {quoted(fitting)} is shaped like a {role.name}, but it is named like another head; "
            f"take it with {option(role.name, fitting[0])}, or play without one with {option(role.name, NO_HEAD)}"
        )
    return fitting[0] if fitting else None


def _as_given(role: _Role, given: str | int, named: dict[str, Tensor], count: int) -> str | None:
    """A name comes before an index, as ONNX outputs are often named by numbers."""
    if given == NO_HEAD:
        return None
    by_index = {str(index - back): name for index, name in enumerate(named) for back in (0, len(named))}
    name = str(given) if str(given) in named else by_index.get(str(given))
    if name is None:
        raise ArenaError(f"{option(role.name, given)} names no output; it has {_listed(named, list(named))}")
    if not role.fits(named[name], count):
        raise ArenaError(
            f"{option(role.name, given)} is not shaped like a {role.name}; it has {_listed(named, list(named))}"
        )
    return name


def _has_width(tensor: Tensor, count: int, width: int) -> bool:
    return tensor.dim() > 0 and tensor.shape[0] == count and tensor.numel() == count * width


def _listed(named: dict[str, Tensor], names: list[str]) -> str:
    """Such as "`wdl` [N, 3], `moves_left` [N, 1]"."""
    return ", ".join(f"{quoted([name])} [{', '.join(['N', *map(str, named[name].shape[1:])])}]" for name in names)


def _wrong_shapes(named: dict[str, Tensor], count: int) -> ArenaError:
    shapes = " and ".join(str(list(tensor.shape)) for tensor in named.values()) or "no tensor"
    return ArenaError(f"for {count} positions it gives {shapes}; it must give {OUTPUTS_WANTED}")
