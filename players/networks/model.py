"""`Model`, a network's description (`Layout`) and weights, with a hash that is independent of the file format."""

import hashlib
import json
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
from players.networks.custom.torchscript import save_torchscript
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
    """A network in the form that the arena stores.

    It is a `Layout`, which describes the architecture, inputs and outputs, plus either float32 tensors or the file of
    an exported model (`torch.export`, TorchScript or ONNX).
    """

    layout: Layout
    tensors: dict[str, Tensor] = field(default_factory=dict)
    """The state dict of a built-in residual tower, as float32 CPU tensors. Empty for a custom network."""
    exported_bytes: bytes = b""
    """The contents of the TorchScript, `torch.export` or ONNX file of a custom network. Otherwise empty."""
    notes: tuple[str, ...] = ()
    """Notes for the user on what was assumed, chosen or ignored while the checkpoint was read."""
    module: nn.Module | None = None
    """A custom network that is not exported yet. It can play in this process, but must be exported to be stored."""
    is_settled: bool = False
    """Whether it is already known which outputs are the policy and the value, and how to interpret them.

    That is so for a model that the arena trained or stored.
    """
    digest: str | None = None
    """A hash of an exported model's graph and weights. It identifies the model, as the file's bytes vary by save."""
    probe_outputs: Array | None = field(default=None, compare=False)
    """The original network's outputs on a fixed set of test positions: float32 [N, 62], with 61 logits and a value per
    row.

    `validation.guard` checks that every backend reproduces them.
    """
    original: nn.Module | None = field(default=None, compare=False)
    """The caller's module, of which `module` is a copy. It must never be called, since that could change its state."""
    code_key: Hashable = None
    """If `module` was built from a class, a cache key that is equal for checkpoints likely to trace to the
    same graph.
    """

    @classmethod
    def of(cls, module: nn.Module, notes: Iterable[str] = ()) -> "Model":
        """Create a model from a snapshot of a module. Later changes to the module do not affect the model.

        Args:
            module: A built-in `Tower`, a `CustomNetwork`, a TorchScript module, or any other `nn.Module`.
            notes: Notes for the user.
        """
        notes = tuple(notes)
        if isinstance(module, torch.jit.ScriptModule):
            return cls(Layout("torchscript"), exported_bytes=save_torchscript(module), notes=notes)
        if isinstance(module, CustomNetwork):
            return cls(module.layout, notes=notes, module=copy_for_play(module.module), is_settled=True)
        if not isinstance(module, Tower):
            return cls(Layout("export"), notes=notes, module=copy_for_play(module), original=module)
        tensors = {
            name: tensor.detach().to("cpu", torch.float32).contiguous().clone()
            for name, tensor in module.state_dict().items()
            if tensor.is_floating_point()
        }
        return cls(module.layout, tensors, notes=notes, is_settled=True)

    def exported(self, exported_bytes: bytes | None = None) -> "Model":
        """Return a copy of this model in which `module` is replaced by a `torch.export` file.

        Args:
            exported_bytes: The contents of that file. If None, the module is traced to produce them.
        """
        assert self.module is not None
        exported_bytes = exported_bytes or export_module(self.module, self.layout, self.code_key)
        return replace(self, exported_bytes=exported_bytes, module=None, original=None).stating_layout()

    def stating_layout(self) -> "Model":
        """Return a copy whose exported file embeds the `Layout` (the model's inputs and the meaning of its outputs).

        Nothing is embedded if the layout is the default.
        """
        return (
            replace(self, exported_bytes=with_stated_layout(self.exported_bytes, self.layout))
            if self.exported_bytes
            else self
        )

    @property
    def sha256(self) -> str:
        """The hash that identifies the model. It covers the weights and the `Layout` (architecture, inputs and
        outputs).
        """
        content_hash = self.digest or (digest_in(self.exported_bytes) if self.layout.encoding == "export" else None)
        digest = hashlib.sha256(
            self.layout.to_json().encode() + (content_hash.encode() if content_hash else self.exported_bytes)
        )
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name}{list(tensor.shape)}".encode() + tensor.numpy().astype("<f4").tobytes())
        return digest.hexdigest()

    @property
    def parameters(self) -> int:
        """The number of parameters. For an exported model, this is an estimate from the size of the file."""
        if self.module is not None:
            return sum(weight.numel() for weight in self.module.parameters())
        counts = (tensor.numel() for name, tensor in self.tensors.items() if ".running_" not in name)
        return sum(counts) + len(self.exported_bytes) // 4

    @property
    def suffix(self) -> str:
        """The filename extension under which the model is stored."""
        return ".program" if self.layout.can_run_code else ".onnx" if self.layout.is_exported else ".safetensors"

    def to_bytes(self) -> bytes:
        """Serialize the model, including its `probe_outputs`, to the contents of its stored file."""
        if self.exported_bytes:
            return stored_outputs.appended_to(self.exported_bytes, self.probe_outputs, self.layout)
        metadata = {METADATA_KEY: self.layout.to_json()} | stored_outputs.as_metadata(self.probe_outputs)
        return _with_sorted_metadata(safetensors.torch.save(self.tensors, metadata))

    def tower(self) -> Tower:
        """Build a trainable residual network (`Tower`) with a copy of this model's weights.

        Its outputs are interpreted in the default way: as policy logits, and a value from −1 to 1 for the side to move.

        Layers that have no saved tensors are randomly initialised.

        Raises:
            ArenaError: If this is an exported model.
        """
        if self.layout.is_exported:
            raise ArenaError(f"a {self.layout} is not a residual network, so it cannot be trained")
        with exact_fp32(torch.device("cpu")):
            return new_tower(self.layout.as_usual(), weights=self.tensors)


def new_tower(layout: Layout, seed: int = 0, weights: dict[str, Tensor] | None = None) -> Tower:
    """Create a residual tower from the given weights, and initialise any remaining layers as torch does by default.

    A private random generator is used, so that the calling application's global generator is not disturbed.

    Args:
        layout: The tower's architecture.
        seed: The seed for the random initialisation.
        weights: A complete or partial state dict. The tensors are copied.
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
    """Create a tower on torch's `meta` device, so that its tensors have shapes but use no memory."""
    with torch.device("meta"):
        return _TOWERS[layout.encoding](layout)


def _with_sorted_metadata(data: bytes) -> bytes:
    """Sort a safetensors file's metadata. The library writes it in random order, which would vary the file's hash."""
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    header["__metadata__"] = dict(sorted(header["__metadata__"].items()))
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode().ljust(end - 8)
    return len(text).to_bytes(8, "little") + text + data[end:]
