"""A model: a layout with its weights, known by their hash, whatever file they came in."""

import hashlib
import io
import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from torch import Tensor, nn

from players.networks import reference
from players.networks.arena_net import ArenaNet
from players.networks.checkpoints import limits
from players.networks.checkpoints.containers import Program
from players.networks.checkpoints.contents import Contents, SavedTensor
from players.networks.checkpoints.fitting import fitted
from players.networks.checkpoints.modules import check_modules
from players.networks.checkpoints.names import quoted
from players.networks.checkpoints.opening import open_checkpoint, open_file
from players.networks.checkpoints.reassembly import reassembled
from players.networks.checkpoints.selection import select_network
from players.networks.layout import Layout
from players.networks.tower import Tower
from referee.errors import ArenaError, one_line
from referee.runtime.wording import option

_METADATA_KEY = "pathogen-arena"


@dataclass(frozen=True)
class Model:
    """A network as the arena stores it: a layout with float32 tensors, or with a program."""

    layout: Layout
    tensors: dict[str, Tensor] = field(default_factory=dict)
    program: bytes = b""
    """The whole file, for somebody's own architecture."""
    notes: tuple[str, ...] = ()
    """What was assumed, chosen or left out in reading it."""

    @classmethod
    def of(cls, tower: Tower) -> "Model":
        tensors = {
            name: tensor.detach().to("cpu", torch.float32).contiguous().clone()
            for name, tensor in tower.state_dict().items()
            if tensor.is_floating_point()
        }
        return cls(tower.layout, tensors)

    @property
    def sha256(self) -> str:
        digest = hashlib.sha256(self.layout.to_json().encode() + self.program)
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name}{list(tensor.shape)}".encode() + tensor.numpy().astype("<f4").tobytes())
        return digest.hexdigest()

    @property
    def parameters(self) -> int:
        """For a program, an estimate from the size of its file."""
        counts = (tensor.numel() for name, tensor in self.tensors.items() if ".running_" not in name)
        return sum(counts) + len(self.program) // 4

    def to_bytes(self) -> bytes:
        return self.program or safetensors.torch.save(self.tensors, {_METADATA_KEY: self.layout.to_json()})

    def tower(self) -> Tower:
        """A trainable copy. Layers for which the model has no tensors get fresh weights."""
        if self.layout.is_program:
            raise ArenaError(f"a {self.layout} is no residual network, so it cannot be trained")
        return new_tower(self.layout, weights=self.tensors)


def new_tower(layout: Layout, seed: int = 0, weights: dict[str, Tensor] | None = None) -> Tower:
    """A tower with copies of `weights`, and torch's usual first weights in the layers that those leave out.

    It draws from a generator of its own, since torch's global one belongs to the program that calls the arena.
    """
    tower, generator = _empty_tower(layout), torch.Generator().manual_seed(seed)
    tensors = {name: tensor.clone() for name, tensor in (weights or {}).items()}
    for name, layer in tower.named_modules():
        if isinstance(layer, nn.BatchNorm2d):
            for part, first in nn.BatchNorm2d(layer.num_features).state_dict().items():
                tensors.setdefault(f"{name}.{part}", first)
        elif isinstance(layer, nn.Conv2d | nn.Linear) and f"{name}.weight" not in tensors:
            bound = math.prod(layer.weight.shape[1:]) ** -0.5
            for part, blank in layer.named_parameters():
                tensors[f"{name}.{part}"] = torch.empty(blank.shape).uniform_(-bound, bound, generator=generator)
    tower.load_state_dict(tensors, assign=True)
    return tower


def _empty_tower(layout: Layout) -> Tower:
    """The layers and their shapes, with no memory behind them."""
    with torch.device("meta"):
        return reference.ReferenceNet(layout) if layout.encoding == "reference" else ArenaNet(layout)


def read_model(path: Path, *, trust: bool = False, gated: bool = False, key: str | None = None) -> Model:
    """The model in a checkpoint, which may be a file, a folder of shards, or their index.

    `trust` accepts a program, `gated` says that the `understanding` head multiplies the policy, and `key` chooses
    among several networks in one file.
    """
    try:
        with open_checkpoint(path) as opened:
            return _model_in(opened, trust, gated, key)
    except OSError as error:
        raise ArenaError(one_line(error)) from None
    except ArenaError as error:
        raise ArenaError(f"{path}: {error}") from None


def parse_model(data: bytes, *, trust: bool = False, gated: bool = False, key: str | None = None) -> Model:
    """`read_model` for the bytes of one file."""
    return _model_in(open_file(io.BytesIO(data)), trust, gated, key)


def _model_in(opened: Contents | Program, trust: bool, gated: bool, key: str | None) -> Model:
    if isinstance(opened, Contents) and not opened.metadata.get(_METADATA_KEY):
        model = _reference_model(opened, gated, key)
    elif key is not None:
        raise ArenaError(f"the file holds just one network, under no key; leave out {option('key')}")
    elif isinstance(opened, Contents):
        model = _own_model(opened)
    else:
        model = Model(Layout(opened.encoding), program=opened.data)
        if not trust:
            raise ArenaError(
                f"a {model.layout} can run code when loaded; pass {option('trust', True)} if you trust its source"
            )
    if gated and not model.layout.gated:
        raise ArenaError(
            f"{option('gated', True)} is for the reference's networks with a policy and an `understanding` head"
        )
    return model


def _own_model(contents: Contents) -> Model:
    """From a safetensors file that the arena wrote, which states its layout."""
    try:
        layout = msgspec.json.decode(contents.metadata[_METADATA_KEY], type=Layout)
    except msgspec.DecodeError as error:
        raise ArenaError(f"its layout is unknown to this version of the arena ({error})") from None
    tensors, left_out = fitted(_checked_tower(layout), contents.tensors)
    return Model(layout, tensors, notes=tuple(_left_out_notes(left_out)))


def _reference_model(contents: Contents, gated: bool, key: str | None) -> Model:
    selection = select_network(contents, key)
    saved, reassembly_notes = reassembled(selection.tensors)
    layout = _reference_layout(saved, gated)
    tower = _checked_tower(layout)
    check_modules(selection.modules, tower)
    tensors, left_out = fitted(tower, saved)
    notes = [*selection.notes, *reassembly_notes, *_left_out_notes(left_out + selection.beside)]
    if _could_gate(layout.heads) and not gated:
        notes.append(
            f"assumed that the policy is not gated by the `understanding` head; if it is, use {option('gated', True)}"
        )
    return Model(layout, tensors, notes=tuple(notes))


def _reference_layout(saved: dict[str, SavedTensor], gated: bool) -> Layout:
    """The sizes that the tensors suggest. Whatever does not fit them is reported when they are fitted."""

    def channels(layer: str) -> int:
        weight = saved.get(f"{layer}.weight")
        return max(weight.shape[0], 1) if weight and weight.shape else 1

    blocks = {match[1] for name in saved if (match := re.match(r"resblocks0\.(\d+)\.", name))}
    present = [head for head in reference.HEADS if head == "value" or f"{head}_conv.weight" in saved]
    heads = {"value": 1} | {head: channels(f"{head}_conv") for head in present}
    return Layout("reference", len(blocks), channels("conv0"), heads, gated and _could_gate(heads))


def _could_gate(heads: dict[str, int]) -> bool:
    return {"policy", "understanding"} <= heads.keys()


def _checked_tower(layout: Layout) -> Tower:
    """An empty tower, once the layout is known to make sense and to be within the limits."""
    widths = [layout.channels, *layout.heads.values()]
    lacks_heads = layout.encoding == "reference" and (
        "value" not in layout.heads or (layout.gated and not _could_gate(layout.heads))
    )
    is_unknown = layout.is_program or not layout.heads.keys() <= reference.HEADS.keys()
    if is_unknown or lacks_heads or layout.blocks < 0 or min(widths) < 1:
        raise ArenaError("the layout that it states is impossible")
    limits.check_parameters(max(widths))  # Wider layers would overflow even an empty tensor's size.
    if layout.blocks > limits.MAX_BLOCKS:
        raise ArenaError(f"its network is over the limit of {limits.MAX_BLOCKS} blocks")
    tower = _empty_tower(layout)
    limits.check_parameters(sum(parameter.numel() for parameter in tower.parameters()))
    return tower


def _left_out_notes(names: list[str]) -> list[str]:
    return [f"left out what belongs to no layer of the network: {quoted(names)}"] if names else []
