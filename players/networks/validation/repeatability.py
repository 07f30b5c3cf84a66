"""Checking that a network's output for a position is deterministic and independent of the rest of the batch."""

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
        "because the network is dynamically quantised, which scales each batch by its own range; use the "
        "floating-point network, or static quantisation"
    ),
    r"batch_?norm.* training": (
        "because a batch norm uses each batch's own statistics; let it track running statistics, and call "
        "`model.eval()` before any export"
    ),
    r"attention|attn|transformer": (
        "probably because attention runs across the batch; pass `batch_first=True` to transformer and attention layers"
    ),
}
"""Maps a regex on a network's operator names to the likely reason why its outputs depend on the rest of the batch."""


def repeatable_heads(loaded: ExportedModel, model: Model, batch: Tensor) -> tuple[Tensor, Tensor]:
    """Evaluate a batch, and check that each position's outputs depend on neither the random seed nor the other rows.

    Args:
        loaded: The loaded network.
        model: The model that it was loaded from, which is inspected to explain a failure.
        batch: Float32 inputs [N, ...], with N at least 3.

    Returns:
        The network's raw policy [N, 61] and value ([N] or [N, 3]).

    Raises:
        ArenaError: If the outputs change between calls or depend on the rest of the batch.
    """

    def heads(rows: Tensor, seed: int = 0) -> tuple[Tensor, Tensor]:
        with keeping_generators():
            seed_generators(seed)
            return loaded(batch[rows])

    every = torch.arange(len(batch))
    policy, value = heads(every)
    if not are_close((policy, value), heads(every, seed=1)) or _hides_dropout(model):
        remedy = (
            "pass `training=self.training` to `functional.dropout`, and keep `forward` free of randomness and state"
        )
        if model.module is None:
            remedy = f"call `model.eval()` before you export it, {remedy}"
        raise ArenaError(
            f"the network's output for a position changes from call to call, as when dropout is left on; {remedy}"
        )
    alone = (torch.full((_SMALL_BATCH,), row) for row in (0, 1, 2))
    for rows in (every.flip(0), every[-_SMALL_BATCH:], *alone):
        if not are_close((policy[rows], value[rows]), heads(rows)):
            raise ArenaError(
                f"the network's output for a position depends on the rest of the batch, {_cause(loaded, model)}"
            )
    return policy, value


def are_close(first: tuple[Tensor, ...], second: tuple[Tensor, ...]) -> bool:
    """Return whether two tuples of output tensors, each of shape [N, ...], are equal up to rounding error.

    The absolute tolerance scales with the median of the rows' maxima. A very negative masked logit therefore does not
    loosen the comparison of the other entries.
    """
    for a, b in zip(first, second, strict=True):
        highest = a.reshape(len(a), -1).amax(1).nan_to_num(0, 0, 0).abs().median()
        if not torch.allclose(a, b, rtol=_TOLERANCE, atol=_TOLERANCE * max(1, float(highest)), equal_nan=True):
            return False
    return True


def _hides_dropout(model: Model) -> bool:
    """Return whether this is an ONNX model with dropout in training mode, which its outputs would not reveal."""
    if model.layout.encoding != "onnx":
        return False
    from players.networks.custom.onnx_graph import has_live_dropout  # ONNX is an optional dependency.

    return has_live_dropout(model.exported_bytes)


def _cause(loaded: ExportedModel, model: Model) -> str:
    """Return the end of an error message, with the likely reason why outputs depend on the rest of the batch."""
    operators = "\n".join(_operators(loaded, model))
    causes = (cause for pattern, cause in _BATCH_CAUSES.items() if re.search(pattern, operators, re.IGNORECASE))
    return next(causes, "so its games would not be reproducible; remove operations that mix rows of the batch")


def _operators(loaded: ExportedModel, model: Model) -> Iterator[str]:
    """Yield a description of each layer or operator. It ends in `training` if the layer uses batch statistics."""
    if model.module is not None:
        for layer in model.module.modules():
            if isinstance(layer, nn.modules.batchnorm._BatchNorm) and (layer.training or layer.running_mean is None):
                yield "batch_norm training"
            elif type(layer).__module__.startswith("torch.") and not _is_batch_first(layer):
                yield f"{type(layer).__module__}.{type(layer).__name__}"
    elif loaded.exported:
        for node in loaded.exported.graph.nodes:
            yield f"{node.target}{' training' if any(argument is True for argument in node.args[3:6]) else ''}"
    elif isinstance(loaded.call, torch.jit.ScriptModule):
        for node in loaded.call.inlined_graph.nodes():
            is_training = node.kind() == "aten::batch_norm" and bool(node.inputsAt(5).toIValue())
            yield f"{node.kind()}{' training' if is_training else ''}"
        yield from (str(layer.original_name) for layer in loaded.call.modules())
    else:
        from players.networks.custom.onnx_graph import operators  # ONNX is an optional dependency.

        yield from operators(model.exported_bytes)


def _is_batch_first(layer: nn.Module) -> bool:
    attention = [part for part in layer.modules() if isinstance(part, nn.MultiheadAttention)]
    return bool(attention) and all(part.batch_first for part in attention)
