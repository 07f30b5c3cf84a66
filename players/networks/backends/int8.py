"""Static post-training int8 quantisation of a residual tower, for ONNX Runtime on the CPU. The heads stay in fp32.

Weights are quantised symmetrically per output channel, and activations to uint8 per tensor. Calibration finds only the
(minimum, maximum) range of each activation. An entrant stores these ranges, and the quantised network is rebuilt
deterministically from them and the fp32 weights.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from players.networks.backends.onnx_extra import onnx, open_session
from players.networks.builtin.tower import Tower, folded_layers
from players.search.search import Search, play_forced
from players.search.settings import playout_settings
from referee import Game, random_setup
from referee.rules.state import STATE, Array

Range = tuple[float, float]
CALIBRATION_POSITIONS = 256
MAX_WEIGHT = 63
"""The largest quantised weight (7 bits, signed).

A CPU without VNNI sums pairs of products in 16 bits, which full 8-bit weights could overflow.
"""
_OUTLIERS = 1e-5
"""The fraction of activations that is clipped at each end of a range, to give the rest a finer quantisation step."""


def calibrate(tower: Tower) -> list[Range]:
    """Measure the range of each activation of a tower on positions from MCTS games.

    Returns:
        A (minimum, maximum) pair for the input, for the stem's output, and for three activations in each block: the
        outputs of its two convolutions and of the block itself.
    """
    planes = torch.from_numpy(tower.encode(_positions())[0]).permute(0, 3, 1, 2)
    with torch.inference_mode():
        limits = (np.quantile(values.numpy(), [_OUTLIERS, 1 - _OUTLIERS]) for values in _activations(tower, planes))
        return [(min(float(low), 0.0), max(float(high), 1e-6)) for low, high in limits]


def _positions() -> Array:
    """Return the positions for int8 calibration, as a `STATE` array [`CALIBRATION_POSITIONS`].

    They come from all phases of games that MCTS plays against itself, with the settings of the player `mcts-20`.
    """
    search, states = Search[None](playout_settings(20)), list[bytes]()
    while len(states) < 4 * CALIBRATION_POSITIONS:
        setup = random_setup(0, len(states))
        play_forced(game := Game(setup.tiles, setup.history), search.settings)
        while not game.is_over:
            states.append(game.state().tobytes())
            game.play(search.decide(game, 0).action)
            play_forced(game, search.settings)
    return np.frombuffer(bytearray().join(states[::4][:CALIBRATION_POSITIONS]), STATE)


def _activations(tower: Tower, planes: Tensor) -> Iterator[Tensor]:
    """Yield each activation [N, channels, x, y] that `calibrate` measures, starting with the input `planes`."""
    stem, *layers = folded_layers(tower)
    yield planes
    yield (x := functional.conv2d(planes, *stem, padding=1).relu())
    for first, second in zip(layers[::2], layers[1::2], strict=True):
        yield (hidden := functional.conv2d(x, *first, padding=1).relu())
        yield (residual := functional.conv2d(hidden, *second, padding=1))
        yield (x := (x + residual).relu())


class Int8Tower:
    """An int8 tower. Like `FoldedTower`, it maps planes [N, x, y, planes] to float32 features [N, x·y, channels].

    Args:
        tower: The fp32 tower to quantise.
        ranges: The activation ranges that `calibrate` returned for it.
    """

    def __init__(self, tower: Tower, ranges: Sequence[Range]) -> None:
        self._session = open_session(_GraphBuilder(ranges).build(folded_layers(tower)))

    def __call__(self, planes: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"planes": planes.numpy()})[0]).flatten(1, 2)


class _GraphBuilder:
    """A builder of the quantised ONNX graph. Activation k is the uint8 tensor `x{k}`, which spans `ranges[k]`.

    ReLU needs no node: its output range starts at zero, so quantisation already clips negative values.
    """

    def __init__(self, ranges: Sequence[Range]) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._scales = [np.float32((high - low) / 255) for low, high in ranges]
        for k, ((low, _), scale) in enumerate(zip(ranges, self._scales, strict=True)):
            self._constant(f"scale{k}", scale)
            self._constant(f"zero{k}", np.uint8(round(-low / float(scale))))

    def build(self, layers: list[tuple[Tensor, Tensor]]) -> bytes:
        """Return the serialised ONNX model for the weights and biases that `folded_layers` returns."""
        self._node("Transpose", ["planes"], "input", perm=[0, 3, 1, 2])
        self._node("QuantizeLinear", ["input", "scale0", "zero0"], "x0")
        self._convolve(0, *layers[0])
        last = 1
        for first, second in zip(layers[1::2], layers[2::2], strict=True):
            self._convolve(last, *first)
            self._convolve(last + 1, *second)
            inputs = [*_quantised(last), *_quantised(last + 2), *_quantised(last + 3)[1:]]
            self._node("QLinearAdd", inputs, f"x{last + 3}", domain="com.microsoft")
            last += 3
        self._node("Transpose", [f"x{last}"], "output", perm=[0, 2, 3, 1])
        self._node("DequantizeLinear", ["output", *_quantised(last)[1:]], "features")
        planes, features = (
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 4)
            for name in ("planes", "features")
        )
        graph = onnx.helper.make_graph(self._nodes, "tower", [planes], [features], self._constants)
        versions = [onnx.helper.make_opsetid("", 13), onnx.helper.make_opsetid("com.microsoft", 1)]
        return bytes(onnx.helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString())

    def _convolve(self, source: int, weight: Tensor, bias: Tensor) -> None:
        """Add a quantised convolution from activation `source` to activation `source + 1`.

        `weight` has shape [out, in, 3, 3] and gets one scale per output channel. `bias` has shape [out].
        """
        weights, biases = weight.numpy(), bias.numpy().astype(np.float64)
        # Put a lower bound on the scale, so that the bias of a channel with near-zero weights still fits in int32.
        least = np.abs(biases) / (float(self._scales[source]) * 2**30) + 1e-12
        scales = np.maximum(np.abs(weights).max((1, 2, 3)) / MAX_WEIGHT, least).astype(np.float32)
        inputs = [
            *_quantised(source),
            self._constant(f"weight{source}", np.round(weights / scales[:, None, None, None]).astype(np.int8)),
            self._constant(f"weight_scale{source}", scales),
            self._constant(f"weight_zero{source}", np.zeros(len(scales), np.int8)),
            *_quantised(source + 1)[1:],
            self._constant(f"bias{source}", np.round(biases / scales / self._scales[source]).astype(np.int32)),
        ]
        self._node("QLinearConv", inputs, f"x{source + 1}", kernel_shape=[3, 3], pads=[1] * 4)

    def _node(self, kind: str, inputs: list[str], output: str, **attributes: Any) -> None:
        self._nodes.append(onnx.helper.make_node(kind, inputs, [output], **attributes))

    def _constant(self, name: str, value: Any) -> str:
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        return name


def _quantised(k: int) -> list[str]:
    """Return the names in the ONNX graph of activation k, its scale and its zero point."""
    return [f"x{k}", f"scale{k}", f"zero{k}"]
