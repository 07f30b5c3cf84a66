"""A model: a layout with its weights, known by their hash, whatever file they came in."""

import hashlib
import io
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace

import safetensors.torch
import torch
from torch import Tensor, nn

from players.networks.backends.devices import exact_fp32
from players.networks.builtin import reference_net
from players.networks.builtin.arena_net import ArenaNet
from players.networks.builtin.guided_net import GuidedNet
from players.networks.builtin.tower import Tower
from players.networks.custom.copying import copy_for_play
from players.networks.custom.exported_files import digest_in, with_stated_layout
from players.networks.custom.exporting import export_module
from players.networks.custom.module import CustomNetwork
from players.networks.layout import METADATA_KEY, Layout
from players.networks.validation import stored_outputs
from referee.rules.state import Array
from referee.support.errors import ArenaError

_TOWERS: dict[str, Callable[[Layout], Tower]] = {
    "reference": reference_net.ReferenceNet,
    "planes-1": ArenaNet,
    "planes-2": GuidedNet,
}


@dataclass(frozen=True)
class Model:
    """A network as the arena stores it: a layout with float32 tensors, or with a program."""

    layout: Layout
    tensors: dict[str, Tensor] = field(default_factory=dict)
    program: bytes = b""
    """The whole file, for somebody's own architecture."""
    notes: tuple[str, ...] = ()
    """What was assumed, chosen or left out in reading it."""
    module: nn.Module | None = None
    """Somebody's own architecture before it is exported. It can play in this process, but cannot be stored."""
    is_settled: bool = False
    """Whether its heads and conventions are known to be its layout's, as when the arena trained or stored it."""
    digest: str | None = None
    """What identifies a program that somebody saved, whose bytes differ from one save to the next."""
    probe_outputs: Array | None = field(default=None, compare=False)
    """What the original network gave for the probe positions, as rows [N, 62]. `guard` holds it to these."""
    original: nn.Module | None = field(default=None, compare=False)
    """The caller's module that `module` is a copy of. It must never be run."""
    code_key: Hashable = None
    """For a `module` that was built from a class: equal for checkpoints that are likely to have the same graph."""

    @classmethod
    def of(cls, module: nn.Module, notes: Iterable[str] = ()) -> "Model":
        """A copy of a module as it is now."""
        if isinstance(module, torch.jit.ScriptModule):
            torch.jit.save(module, file := io.BytesIO())
            return cls(Layout("torchscript"), program=file.getvalue())
        if isinstance(module, CustomNetwork):
            return cls(module.layout, module=copy_for_play(module.module), is_settled=True)
        if not isinstance(module, Tower):
            return cls(Layout("export"), notes=tuple(notes), module=copy_for_play(module), original=module)
        tensors = {
            name: tensor.detach().to("cpu", torch.float32).contiguous().clone()
            for name, tensor in module.state_dict().items()
            if tensor.is_floating_point()
        }
        return cls(module.layout, tensors, is_settled=True)

    def exported(self, program: bytes | None = None) -> "Model":
        """Return the same model with a `torch.export` file in place of its module. Unless given, that is traced now."""
        assert self.module is not None
        program = program or export_module(self.module, self.layout, self.code_key)
        return replace(self, program=program, module=None, original=None).stating_layout()

    def stating_layout(self) -> "Model":
        """The same model, with a file that says what was chosen for it. With no choice it is unchanged."""
        return replace(self, program=with_stated_layout(self.program, self.layout)) if self.program else self

    @property
    def sha256(self) -> str:
        known_as = self.digest or (digest_in(self.program) if self.layout.encoding == "export" else None)
        digest = hashlib.sha256(self.layout.to_json().encode() + (known_as.encode() if known_as else self.program))
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name}{list(tensor.shape)}".encode() + tensor.numpy().astype("<f4").tobytes())
        return digest.hexdigest()

    @property
    def parameters(self) -> int:
        """The number of its parameters. For a program, this is estimated from the size of its file."""
        if self.module is not None:
            return sum(weight.numel() for weight in self.module.parameters())
        counts = (tensor.numel() for name, tensor in self.tensors.items() if ".running_" not in name)
        return sum(counts) + len(self.program) // 4

    @property
    def suffix(self) -> str:
        """The suffix of its stored file."""
        return ".program" if self.layout.can_run_code else ".onnx" if self.layout.is_program else ".safetensors"

    def to_bytes(self) -> bytes:
        """Return its stored file, which holds its `probe_outputs` too."""
        if self.program:
            return stored_outputs.appended_to(self.program, self.probe_outputs, self.layout)
        metadata = {METADATA_KEY: self.layout.to_json()} | stored_outputs.as_metadata(self.probe_outputs)
        return safetensors.torch.save(self.tensors, metadata)

    def tower(self) -> Tower:
        """A trainable copy, which learns the arena's conventions. Layers with no tensors get fresh weights."""
        if self.layout.is_program:
            raise ArenaError(f"a {self.layout} is not a residual network, so it cannot be trained")
        with exact_fp32(torch.device("cpu")):
            return new_tower(self.layout.as_usual(), weights=self.tensors)


def new_tower(layout: Layout, seed: int = 0, weights: dict[str, Tensor] | None = None) -> Tower:
    """A tower with copies of `weights`, and torch's usual first weights in the layers that those leave out.

    It draws from a generator of its own, since torch's global one belongs to the program that calls the arena.
    """
    tower, generator = empty_tower(layout), torch.Generator().manual_seed(seed)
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


def empty_tower(layout: Layout) -> Tower:
    """The layers and their shapes, with no memory behind them."""
    with torch.device("meta"):
        return _TOWERS[layout.encoding](layout)
