"""A training run's hyperparameters."""

from dataclasses import dataclass

from players.networks.layout import INPUTS_WITH_TACTICS, Encoding, Inputs


@dataclass(frozen=True, slots=True)
class TrainConfig:
    """The hyperparameters of a run. They are stored as JSON under these names."""

    blocks: int = 4
    channels: int = 32
    encoding: Encoding = "planes-2"
    sims: int = 16
    """Simulations for each decision of self-play."""
    batch_size: int = 256
    optimiser: str = "muon"
    """`muon` or `adamw`."""
    learning_rate: float = 0.006
    teacher: bool = True
    """Whether alpha-beta plays a share of the games."""
    tactics: bool = True
    """Whether alpha-beta makes even starts, and the solver plays out wins. `arena demo` saves compiling them."""
    reuse: float = 2.0
    """How many times a sample is drawn, on average."""
    window: int = 500_000
    """The most samples to draw from."""
    seed: int = 0
    play_setup: bool = False
    init: str | None = None
    data: tuple[str, ...] = ()
    network_class: str | None = None
    """Somebody's own architecture, in place of the tower of `blocks` and `channels`."""
    class_args: str | None = None
    inputs: Inputs = "observation"
    """What that architecture takes."""
    auxiliary_head: bool = False
    """Whether it gets the head of `players.learning.auxiliary`."""

    @property
    def uses_tactics(self) -> bool:
        return self.teacher or self.tactics or self.encoding == "planes-2" or self.inputs == INPUTS_WITH_TACTICS


NEW_CLASS_SETTINGS = {"auxiliary_head": True, "reuse": 3.0}
"""The defaults for somebody's own architecture, unless it goes on from weights that were trained in another way."""
