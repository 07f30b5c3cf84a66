"""A residual tower in 8-bit integers, run by ONNX Runtime on the CPU. The heads stay in fp32.

All that calibration finds is the range of each layer's activations. An entrant stores those few numbers, and its
integer network is rebuilt from them and its weights, the same each time.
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
"""Seven bits. Without VNNI a CPU sums pairs of products in 16 bits, which full weights would overflow."""
_OUTLIERS = 1e-5
"""The share of activations at either end that is clipped, for a finer step for the rest."""


def calibrate(tower: Tower) -> list[Range]:
    """The range of the input, of the stem's output, and of three values in each block, on positions of real games."""
    planes = torch.from_numpy(tower.encode(_positions())[0]).permute(0, 3, 1, 2)
    with torch.inference_mode():
        limits = (np.quantile(values.numpy(), [_OUTLIERS, 1 - _OUTLIERS]) for values in _activations(tower, planes))
        return [(min(float(low), 0.0), max(float(high), 1e-6)) for low, high in limits]


def _positions() -> Array:
    """Decisions from games of `mcts-20`. They are spread over the games' whole length."""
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
    stem, *layers = folded_layers(tower)
    yield planes
    yield (x := functional.conv2d(planes, *stem, padding=1).relu())
    for first, second in zip(layers[::2], layers[1::2], strict=True):
        yield (hidden := functional.conv2d(x, *first, padding=1).relu())
        yield (residual := functional.conv2d(hidden, *second, padding=1))
        yield (x := (x + residual).relu())


class Int8Tower:
    """A quantised tower. Like `FoldedTower`, it maps planes [N, x, y, planes] to features [N, x·y, channels]."""

    def __init__(self, tower: Tower, ranges: Sequence[Range]) -> None:
        self._session = open_session(_GraphBuilder(ranges).build(folded_layers(tower)))

    def __call__(self, planes: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"planes": planes.numpy()})[0]).flatten(1, 2)


class _GraphBuilder:
    """Writes the ONNX graph. Activation k is the tensor `xk`, in uint8 over `ranges[k]`.

    ReLU needs no node: the range of its output begins at zero, so quantising clips what is negative.
    """

    def __init__(self, ranges: Sequence[Range]) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._scales = [np.float32((high - low) / 255) for low, high in ranges]
        for k, ((low, _), scale) in enumerate(zip(ranges, self._scales, strict=True)):
            self._constant(f"scale{k}", scale)
            self._constant(f"zero{k}", np.uint8(round(-low / float(scale))))

    def build(self, layers: list[tuple[Tensor, Tensor]]) -> bytes:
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
        """From activation `source` to the next, with a scale for each output channel."""
        weights, biases = weight.numpy(), bias.numpy().astype(np.float64)
        # A channel whose weights are all but zero must still hold its bias in 32 bits.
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
    return [f"x{k}", f"scale{k}", f"zero{k}"]
