"""A training run's hyperparameters."""

from dataclasses import dataclass

from players.networks.layout import INPUTS_WITH_TACTICS, Encoding, Inputs


@dataclass(frozen=True, slots=True)
class TrainConfig:
    """The hyperparameters of a training run. They are stored as JSON under these field names."""

    blocks: int = 4
    channels: int = 32
    encoding: Encoding = "planes-2"
    sims: int = 16
    """MCTS simulations per decision in self-play."""
    batch_size: int = 256
    optimiser: str = "muon"
    """`muon` or `adamw`."""
    learning_rate: float = 0.006
    teacher: bool = True
    """Whether an alpha-beta search, the *teacher*, plays a share of the training games."""
    tactics: bool = True
    """Whether to generate balanced openings by alpha-beta, and to let the exact solver play any forced win that it
    finds.

    `arena demo` turns this off, to avoid waiting for that code to compile.
    """
    reuse: float = 3.0
    """The average number of times that each sample is drawn for training."""
    window: int = 500_000
    """The capacity of the replay buffer, in samples."""
    seed: int = 0
    play_setup: bool = False
    """Whether training games include the set-up phase."""
    init: str | None = None
    """The name of the registered network whose weights the training run starts from."""
    data: tuple[str, ...] = ()
    """The paths of the datasets on which the first generation is trained."""
    network_class: str | None = None
    """The class of a custom network to train instead of the built-in residual network."""
    class_args: str | None = None
    """The arguments of the custom network's constructor, as JSON."""
    inputs: Inputs = "observation"
    """The input encoding of the custom network."""
    auxiliary_head: bool = False
    """Whether the custom network is trained with the auxiliary head of `players.learning.auxiliary`."""

    @property
    def uses_tactics(self) -> bool:
        return self.teacher or self.tactics or self.encoding == "planes-2" or self.inputs == INPUTS_WITH_TACTICS


NEW_CLASS_SETTINGS = {"auxiliary_head": True}
"""Overrides of the `TrainConfig` defaults for a custom network that is trained from scratch, without `init`."""
