"""Finding the policy and the value among whatever somebody's own network returns."""

import dataclasses
from collections.abc import Mapping

from torch import Tensor

from referee.errors import ArenaError
from referee.types import ACTIONS, OBSERVATION_SIZE

CONTRACT = f"float32 [N, {OBSERVATION_SIZE}] to policy logits [N, {ACTIONS}], a value [N] or [N, 1], or both"
_POLICY_NAMES = ("policy", "policy_logits", "logits", "pi", "p")
_VALUE_NAMES = ("value", "values", "v")


def policy_and_value(outputs: object, count: int, *, last_is_value: bool = False) -> tuple[Tensor, Tensor]:
    """Logits [N, 61] and values [N] for `count` positions, with zeros for the one that the network lacks.

    An output is known by its name, or else by its shape. Of several shaped like a policy the first is taken, as in the
    reference's (policy, valid, value). Several shaped like a value are an error, unless `last_is_value`.
    """
    named = {name: tensor for name, tensor in _by_name(outputs).items() if isinstance(tensor, Tensor)}
    policies = _candidates(named, _POLICY_NAMES, count, ACTIONS)
    values = _candidates(named, _VALUE_NAMES, count, 1)
    if len(values) > 1 and not last_is_value:
        raise ArenaError(f"{len(values)} of its outputs could be the value; return a dict with `policy` and `value`")
    # Beside a missing head, any other output is that head in the wrong shape.
    if not (policies and values) and not len(named) == len(policies or values) > 0:
        raise _wrong_shapes(named, count)
    policy = policies[0].reshape(count, ACTIONS) if policies else values[0].new_zeros(count, ACTIONS)
    value = values[-1].reshape(count) if values else policy.new_zeros(count)
    return policy.float(), value.float()


def _by_name(outputs: object) -> dict[str, object]:
    if isinstance(outputs, Mapping):
        return {str(name).lower(): part for name, part in outputs.items()}
    if dataclasses.is_dataclass(outputs):
        return {field.name.lower(): getattr(outputs, field.name) for field in dataclasses.fields(outputs)}
    if isinstance(outputs, tuple | list):
        return dict(zip(getattr(outputs, "_fields", map(str, range(len(outputs)))), outputs, strict=True))
    return {"0": outputs}


def _candidates(named: dict[str, Tensor], names: tuple[str, ...], count: int, width: int) -> list[Tensor]:
    def fits(tensor: Tensor) -> bool:
        return tensor.dim() > 0 and tensor.shape[0] == count and tensor.numel() == count * width

    if (name := next((name for name in names if name in named), None)) is None:
        return [tensor for tensor in named.values() if fits(tensor)]
    if not fits(named[name]):
        raise _wrong_shapes(named, count)
    return [named[name]]


def _wrong_shapes(named: dict[str, Tensor], count: int) -> ArenaError:
    shapes = " and ".join(str(list(tensor.shape)) for tensor in named.values()) or "no tensor"
    return ArenaError(f"for {count} positions it gives {shapes}; it must map {CONTRACT}")
