"""What fixes a search's strength."""

from dataclasses import dataclass

SEARCH_VERSION = 1
"""Stored with each entrant. A change that alters any game needs a new version, beside this one."""

MOST_SIMULATIONS = 100_000


@dataclass(frozen=True, slots=True)
class Settings:
    simulations: int
    """New simulations for each decision, after the root's own evaluation. Every decision has a fresh tree."""
    exploration: float = 0.8
    """PUCT's constant."""
    first_play: float = 0.0
    """An untried edge counts as its parent's value, plus this times the root of the prior already tried."""
    noise: float = 0.15
    """The scale of the Gumbel noise on the root's logits, so that different seeds give different games."""
    gumbel: float = 0.0
    """Above 0, the root uses Gumbel search, and this is how much values weigh against the prior."""
    skips_order: bool = True
    """Whether markers are placed without search where only their order is open, and it changes nothing."""

    @classmethod
    def for_playouts(cls, simulations: int) -> "Settings":
        return cls(simulations, exploration=2.5, first_play=0.5, skips_order=False)

    @classmethod
    def for_self_play(cls, simulations: int) -> "Settings":
        return cls(simulations, exploration=1.25, first_play=-0.25, noise=0.0, gumbel=0.2)
