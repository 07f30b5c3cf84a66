"""Checking that a position's output depends neither on the call nor on the rest of its batch, or else saying why."""

import re
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from players.networks.custom.exported_model import ExportedModel
from players.networks.custom.torch_state import keeping_generators, seed_generators
from players.networks.model import Model
from referee.support.errors import ArenaError

_TOLERANCE = 1e-4
_SMALL_BATCH = 16
_BATCH_CAUSES = {
    r"DynamicQuantize|quantized.*dynamic": (
        "as it is dynamically quantised, which scales each batch by its own range; use the floating-point network, "
        "or static quantisation"
    ),
    r"batch_?norm.* training": (
        "as a batch norm uses each batch's own statistics; let it track running statistics, and call `model.eval()` "
        "before any export"
    ),
    r"attention|attn|transformer": (
        "as when attention runs across the batch; give `batch_first=True` to its transformer and attention layers"
    ),
}
"""What an operator's description may match, and the cause that it then suggests."""


def repeatable_heads(program: ExportedModel, model: Model, batch: Tensor) -> tuple[Tensor, Tensor]:
    """The program's heads for the batch, once each position is known to give the same wherever it stands."""

    def heads(rows: Tensor, seed: int = 0) -> tuple[Tensor, Tensor]:
        with keeping_generators():
            seed_generators(seed)
            return program(batch[rows])

    every = torch.arange(len(batch))
    policy, value = heads(every)
    if not are_close((policy, value), heads(every, seed=1)) or _hides_dropout(model):
        remedy = "give `training=self.training` to `functional.dropout`, and draw and keep nothing in `forward`"
        if model.module is None:
            remedy = f"call `model.eval()` before you export it, {remedy}"
        raise ArenaError(f"its output for a position changes from call to call, as when dropout is left on; {remedy}")
    alone = (torch.full((_SMALL_BATCH,), row) for row in (0, 1, 2))
    for rows in (every.flip(0), every[-_SMALL_BATCH:], *alone):
        if not are_close((policy[rows], value[rows]), heads(rows)):
            raise ArenaError(f"its output for a position depends on the rest of the batch, {_cause(program, model)}")
    return policy, value


def are_close(first: tuple[Tensor, ...], second: tuple[Tensor, ...]) -> bool:
    """Whether two sets of outputs are equal within rounding.

    The margin grows with a position's highest output, so a mask's very low logit widens only its own margin.
    """
    for a, b in zip(first, second, strict=True):
        highest = a.reshape(len(a), -1).amax(1).nan_to_num(0, 0, 0).abs().median()
        if not torch.allclose(a, b, rtol=_TOLERANCE, atol=_TOLERANCE * max(1, float(highest)), equal_nan=True):
            return False
    return True


def _hides_dropout(model: Model) -> bool:
    if model.layout.encoding != "onnx":
        return False
    from players.networks.custom.onnx_graph import has_live_dropout  # ONNX is an extra.

    return has_live_dropout(model.program)


def _cause(program: ExportedModel, model: Model) -> str:
    operators = "\n".join(_operators(program, model))
    causes = (cause for pattern, cause in _BATCH_CAUSES.items() if re.search(pattern, operators, re.IGNORECASE))
    return next(causes, "so its games could not be repeated; let no operation mix the rows of the first dimension")


def _operators(program: ExportedModel, model: Model) -> Iterator[str]:
    """A line for each layer or operation, which ends in `training` if it uses the statistics of its batch."""
    if model.module is not None:
        for layer in model.module.modules():
            if isinstance(layer, nn.modules.batchnorm._BatchNorm) and (layer.training or layer.running_mean is None):
                yield "batch_norm training"
            elif type(layer).__module__.startswith("torch.") and not _is_batch_first(layer):
                yield f"{type(layer).__module__}.{type(layer).__name__}"
    elif program.exported:
        for node in program.exported.graph.nodes:
            yield f"{node.target}{' training' if any(argument is True for argument in node.args[3:6]) else ''}"
    elif isinstance(program.call, torch.jit.ScriptModule):
        for node in program.call.inlined_graph.nodes():
            is_training = node.kind() == "aten::batch_norm" and bool(node.inputsAt(5).toIValue())
            yield f"{node.kind()}{' training' if is_training else ''}"
        yield from (str(layer.original_name) for layer in program.call.modules())
    else:
        from players.networks.custom.onnx_graph import operators  # ONNX is an extra.

        yield from operators(model.program)


def _is_batch_first(layer: nn.Module) -> bool:
    attention = [part for part in layer.modules() if isinstance(part, nn.MultiheadAttention)]
    return bool(attention) and all(part.batch_first for part in attention)
