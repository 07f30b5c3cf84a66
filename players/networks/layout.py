"""What a network is, apart from its weights."""

from functools import lru_cache
from typing import Literal, get_args

import msgspec

from records.files.writing import printable
from referee.support.errors import ArenaError

BuiltinEncoding = Literal["planes-1", "planes-2"]
"""The input encodings of the arena's own networks."""
Encoding = Literal["reference", BuiltinEncoding, "torchscript", "export", "onnx"]
Inputs = Literal["observation", "reference-1", "rules-1", "lookahead-1"]
"""What somebody's own network can take. `encoding.inputs` makes each."""
INPUTS_WITH_TACTICS: Inputs = "lookahead-1"
INPUTS_FROM_THE_OBSERVATION = ("observation", "reference-1")
"""These have Doctor first, and show the order of a turn's markers. The others have the mover first, and do not."""
_PROGRAMS = {"torchscript": "TorchScript program", "export": "torch.export program", "onnx": "graph in ONNX"}
METADATA_KEY = "pathogen-arena"
"""Under this name a stored file states its layout."""

PolicyForm = Literal["logits", "probabilities", "sigmoid"]
"""Logits or log-probabilities; weights in proportion to the actions' chances; or the sigmoid of each logit."""
ValueForm = Literal["signed", "probability", "wdl", "wld"]
"""From −1 to 1; from 0 to 1; or three numbers for a win, a draw and a loss, in the order of the letters."""
ValueFor = Literal["mover", "opponent", "doctor", "plague"]
"""The side for which a high value is good."""
_IN_WORDS = {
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
    """The names of the outputs that are a network's policy and its value. None stands for a head that it lacks."""

    policy: str | None
    value: str | None

    def __str__(self) -> str:
        heads = {"policy": self.policy, "value": self.value}
        return ", ".join(
            f"no {head}" if name is None else f"{head} from output `{printable(name)}`" for head, name in heads.items()
        )


class Conventions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the numbers of a network's heads mean. The defaults are the arena's own."""

    policy_form: PolicyForm = "logits"
    value_form: ValueForm = "signed"
    value_for: ValueFor = "mover"
    has_outcome_logits: bool = False
    """Whether the three numbers of `wdl` or `wld` are logits, not probabilities."""

    def __str__(self) -> str:
        declared = (self.policy_form, self.value_form, self.value_for)
        return ", ".join(_IN_WORDS[word] for word in declared if word in _IN_WORDS)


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
    """Whether its policy is multiplied by its `understanding` head."""
    reads_setup: bool = False
    """Whether it was trained on set-up positions."""
    rates_setups_for: str | None = None
    """Set in a set-up predictor, which cannot play: the entrant whose win rates it learnt."""
    outputs: Heads | None = None
    """Which of a program's outputs are its heads. None if they are those that `heads.usual_heads` takes."""
    conventions: Conventions | None = None
    """What the numbers of its heads mean. None if it follows the arena's own conventions."""
    max_batch: int | None = None
    """The largest batch that a program takes, if it has a limit that its file does not state."""
    inputs: Inputs = "observation"
    """The encoding of positions that a program takes."""

    @property
    def is_program(self) -> bool:
        """Whether the file holds the architecture too: TorchScript, `torch.export` or ONNX."""
        return self.encoding in _PROGRAMS

    @property
    def reads_order(self) -> bool:
        """Whether it can see in which order this turn's markers were placed."""
        return self.encoding not in get_args(BuiltinEncoding) and self.inputs in INPUTS_FROM_THE_OBSERVATION

    @property
    def uses_tactics(self) -> bool:
        """Whether its inputs come from the kernels of `players.tactics`."""
        return self.encoding == "planes-2" or self.inputs == INPUTS_WITH_TACTICS

    @property
    def can_run_code(self) -> bool:
        return self.is_program and self.encoding != "onnx"

    def to_json(self) -> str:
        return msgspec.json.encode(self, order="sorted").decode()

    def as_usual(self) -> "Layout":
        """The same network, taken to have the usual inputs, heads and conventions, and no limit on its batches."""
        return msgspec.structs.replace(self, inputs="observation", outputs=None, conventions=None, max_batch=None)

    def __str__(self) -> str:
        limit = self.max_batch and f"batches of up to {self.max_batch}"
        inputs = self.inputs != "observation" and f"inputs {self.inputs}"
        parts = (self._architecture(), inputs, self.outputs, self.conventions, limit)
        return ", ".join(str(part) for part in parts if part)

    def _architecture(self) -> str:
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


@lru_cache(maxsize=256)
def layout_in(text: str) -> Layout:
    """The layout in the JSON that was stored with a model."""
    try:
        return msgspec.json.decode(text, type=Layout)
    except msgspec.DecodeError as error:
        raise ArenaError(f"its layout is unknown to this version of the arena ({error})") from None
