"""`Layout`, the description of a network without its weights.

It gives the architecture, the input encoding, which outputs are the policy and the value, and the *output conventions*:
how to interpret those outputs, for example which side the value is for.
"""

from functools import lru_cache
from typing import Literal, get_args

import msgspec

from records.files.writing import printable
from referee.support.errors import ArenaError

BuiltinEncoding = Literal["planes-1", "planes-2"]
"""The input encodings of the arena's built-in architectures."""
Encoding = Literal["reference", BuiltinEncoding, "torchscript", "export", "onnx"]
"""The kind of a network: the input encoding of a built-in residual tower, or the file format of an exported model."""
Inputs = Literal["observation", "reference-1", "rules-1", "lookahead-1"]
"""The input encodings that a custom network can take. `encoding.inputs` implements them."""
INPUTS_WITH_TACTICS: Inputs = "lookahead-1"
"""The input encoding for custom networks that is computed by the kernels of `players.tactics`."""
INPUTS_FROM_THE_OBSERVATION = ("observation", "reference-1")
"""The input encodings that are derived from the raw observation.

They list Doctor's planes first, and show the order in which this turn's markers were placed. The other encodings list
the side to move first, and do not show that order.
"""
_EXPORT_FORMATS = {"torchscript": "TorchScript program", "export": "torch.export program", "onnx": "graph in ONNX"}
"""The display name of each exported-model format. `arena players` prints these in JSON, so they must not change."""
METADATA_KEY = "pathogen-arena"
"""The metadata key under which a stored model file records its `Layout`, the description of the network."""

PolicyForm = Literal["logits", "probabilities", "sigmoid"]
"""What a policy head outputs.

`logits` includes log-probabilities. `probabilities` are proportional to the action probabilities, and need not sum to
1. `sigmoid` is the sigmoid of each logit.
"""
ValueForm = Literal["signed", "probability", "wdl", "wld"]
"""What a value head outputs.

`signed` is one number from −1 to 1, and `probability` is one number from 0 to 1. `wdl` is three numbers for win, draw
and loss, and `wld` is three numbers for win, loss and draw.
"""
ValueFor = Literal["mover", "opponent", "doctor", "plague"]
"""The side from whose perspective the value is given. `mover` is the side to move."""
_CONVENTION_LABELS = {
    "probabilities": "policy as probabilities",
    "sigmoid": "policy as sigmoids",
    "probability": "value from 0 to 1",
    "wdl": "value as win/draw/loss",
    "wld": "value as win/loss/draw",
    "opponent": "value for the opponent",
    "doctor": "value for Doctor",
    "plague": "value for Plague",
}


class Heads(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The names of the network outputs to use as the policy and as the value. None means that there is no such head."""

    policy: str | None
    value: str | None

    def __str__(self) -> str:
        heads = {"policy": self.policy, "value": self.value}
        return ", ".join(
            f"no {head}" if name is None else f"{head} from output `{printable(name)}`" for head, name in heads.items()
        )


class Conventions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How to interpret a network's policy and value outputs.

    The defaults are the arena's conventions: policy logits, and a value from −1 to 1 for the side to move.
    """

    policy_form: PolicyForm = "logits"
    value_form: ValueForm = "signed"
    value_for: ValueFor = "mover"
    has_outcome_logits: bool = False
    """Whether the three outputs of a `wdl` or `wld` value head are logits rather than probabilities."""

    def __str__(self) -> str:
        declared = (self.policy_form, self.value_form, self.value_for)
        return ", ".join(_CONVENTION_LABELS[word] for word in declared if word in _CONVENTION_LABELS)


class Layout(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The description of a network without its weights: input encoding, size, heads and output conventions.

    The layout's JSON is part of a model's hash. Fields at their default value are omitted from the JSON, so adding a
    field with a default does not change the hash of existing models.
    """

    encoding: Encoding
    blocks: int = 0
    channels: int = 0
    heads: dict[str, int] = {}
    """For a network with PathogenEngine's architecture, the number of channels of each head, keyed by name."""
    gated: bool = False
    """Whether the network's policy is multiplied by the output of its `understanding` head."""
    reads_setup: bool = False
    """Whether the network was trained on positions from the set-up phase, before turn 1."""
    rates_setups_for: str | None = None
    """For a network that predicts win rates from starting positions, the name of the entrant that it predicts for.

    Such a network (a set-up predictor) cannot play games.
    """
    outputs: Heads | None = None
    """The outputs of an exported model to use as policy and value. If None, `heads.usual_heads` chooses them."""
    conventions: Conventions | None = None
    """How to interpret the policy and value outputs. None means the default `Conventions`."""
    max_batch: int | None = None
    """The largest batch size that an exported model accepts, if it has a limit that its file does not declare."""
    inputs: Inputs = "observation"
    """The input encoding that an exported model takes."""

    @property
    def is_exported(self) -> bool:
        """Whether this is an exported model (TorchScript, `torch.export` or ONNX), whose file includes its graph."""
        return self.encoding in _EXPORT_FORMATS

    @property
    def reads_order(self) -> bool:
        """Whether the network's inputs show the order in which this turn's markers were placed."""
        return self.encoding not in get_args(BuiltinEncoding) and self.inputs in INPUTS_FROM_THE_OBSERVATION

    @property
    def uses_tactics(self) -> bool:
        """Whether the network's inputs are computed by the kernels of `players.tactics`."""
        return self.encoding == "planes-2" or self.inputs == INPUTS_WITH_TACTICS

    @property
    def can_run_code(self) -> bool:
        """Whether loading the model's file can execute arbitrary code, as with TorchScript and `torch.export`."""
        return self.is_exported and self.encoding != "onnx"

    def to_json(self) -> str:
        """Return the canonical JSON that is stored with a model and included in its hash."""
        return msgspec.json.encode(self, order="sorted").decode()

    def as_usual(self) -> "Layout":
        """Return a copy with `inputs`, `outputs`, `conventions` and `max_batch` reset to their defaults."""
        return msgspec.structs.replace(self, inputs="observation", outputs=None, conventions=None, max_batch=None)

    def __str__(self) -> str:
        limit = self.max_batch and f"batches of up to {self.max_batch}"
        inputs = self.inputs != "observation" and f"inputs {self.inputs}"
        parts = (self._architecture(), inputs, self.outputs, self.conventions, limit)
        return ", ".join(str(part) for part in parts if part)

    def _architecture(self) -> str:
        if self.is_exported:
            return _EXPORT_FORMATS[self.encoding]
        size = f"{self.blocks}×{self.channels}"
        if self.encoding != "reference":
            return f"arena network {size} ({self.encoding})"
        traits = {
            "value only": "policy" not in self.heads,
            "wide heads": max(self.heads.values()) > 1,
            "gated policy": self.gated,
        }
        return ", ".join([f"reference network {size}", *(trait for trait, holds in traits.items() if holds)])


@lru_cache(maxsize=256)
def layout_in(text: str) -> Layout:
    """Parse the JSON description of a network (its `Layout`) that was stored with a model.

    Raises:
        ArenaError: If the text is not a layout that this version of the arena knows.
    """
    try:
        return msgspec.json.decode(text, type=Layout)
    except msgspec.DecodeError as error:
        raise ArenaError(
            f"the model's layout is unknown to this version of the arena ({error}); "
            "if a newer version wrote the model, upgrade the arena"
        ) from None
