"""A training run's hyperparameters."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TrainConfig:
    """The hyperparameters of a run. They are stored as JSON under these names."""

    blocks: int = 4
    channels: int = 32
    sims: int = 16
    """For each decision of self-play."""
    batch_size: int = 256
    learning_rate: float = 0.004
    reuse: float = 3.0
    """How many times a sample is drawn, on average."""
    window: int = 500_000
    """The most samples to draw from."""
    seed: int = 0
    play_setup: bool = False
    init: str | None = None
    data: tuple[str, ...] = ()
