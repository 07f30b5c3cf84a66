"""What fixes a search's strength."""

from dataclasses import dataclass

SEARCH_VERSION = 1
"""Stored with each entrant. A change that alters any game needs a new version, beside this one."""

MAX_SIMULATIONS = 100_000


@dataclass(frozen=True, slots=True)
class SearchSettings:
    simulations: int
    """New simulations for each decision, after the root's own evaluation. Every decision has a fresh tree."""
    c_puct: float = 0.8
    """PUCT's constant."""
    fpu: float = 0.0
    """An untried edge counts as its parent's value, plus this times the root of the prior already tried."""
    noise: float = 0.15
    """The scale of the Gumbel noise on the root's logits, so that different seeds give different games."""
    gumbel: float = 0.0
    """Above 0, the root uses Gumbel search, and this is how much values weigh against the prior."""
    skips_order: bool = True
    """Whether markers are placed without search where only their order is open, and it changes nothing."""

    @classmethod
    def for_playouts(cls, simulations: int) -> "SearchSettings":
        return cls(simulations, c_puct=2.5, fpu=0.5, skips_order=False)

    @classmethod
    def for_self_play(cls, simulations: int) -> "SearchSettings":
        return cls(simulations, c_puct=1.25, fpu=-0.25, noise=0.0, gumbel=0.2)
