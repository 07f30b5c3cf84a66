"""What a network is, apart from its weights."""

from typing import Literal

import msgspec

OwnEncoding = Literal["planes-1", "planes-2"]
"""Those that the arena's own networks have."""
Encoding = Literal["reference", OwnEncoding, "torchscript", "export", "onnx"]
_PROGRAMS = {"torchscript": "TorchScript program", "export": "torch.export program", "onnx": "graph in ONNX"}


class Layout(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A network's input encoding, size and heads.

    Its JSON is part of a model's hash. Defaults are left out of that, so a new field changes no old hash.
    """

    encoding: Encoding
    blocks: int = 0
    channels: int = 0
    heads: dict[str, int] = {}
    """For the reference's networks: each head's name and its channels."""
    gated: bool = False
    reads_setup: bool = False
    """Whether it was trained on set-up positions."""
    rates_setups_for: str | None = None
    """Set in a set-up predictor, which cannot play: the entrant whose win rates it learnt."""

    @property
    def is_program(self) -> bool:
        """Whether the file holds the architecture too: TorchScript, `torch.export` or ONNX."""
        return self.encoding in _PROGRAMS

    @property
    def can_run_code(self) -> bool:
        return self.is_program and self.encoding != "onnx"

    def to_json(self) -> str:
        return msgspec.json.encode(self, order="sorted").decode()

    def __str__(self) -> str:
        if self.is_program:
            return _PROGRAMS[self.encoding]
        size = f"{self.blocks}×{self.channels}"
        if self.encoding != "reference":
            return f"arena network {size} ({self.encoding})"
        traits = {
            "value only": "policy" not in self.heads,
            "wide heads": max(self.heads.values()) > 1,
            "gated policy": self.gated,
        }
        return ", ".join([f"reference network {size}", *(trait for trait, holds in traits.items() if holds)])
