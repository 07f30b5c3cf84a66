"""TD(λ) value targets, with the off-policy correction of Harutyunyan et al. (2016).

A game's result alone is too noisy a target, given the few games that a small machine can play.
"""

from collections.abc import Sequence
from typing import NamedTuple


class SearchValues(NamedTuple):
    """A search's value estimates at one decision. Values are from Doctor's point of view, from −1 to 1."""

    best_value: float
    """The search's value of the position."""
    played_value: float
    """The search's value of the action that was played."""
    trace: float
    """The λ of TD(λ) at this decision: the weight of the next decision's target. With 0, the target is `best_value`."""


def td_targets(estimates: Sequence[SearchValues], result: float) -> list[float]:
    """Compute the TD(λ) value target of each decision in a game.

    Working backwards, each target is `best_value + trace * (next target − played_value)`, clipped to [−1, 1]. If the
    best action is always played, this is the usual λ-return. Otherwise it is the off-policy return of Harutyunyan et
    al. (2016), in which the cost of an exploratory action does not lower the position's target.

    Args:
        estimates: The search's estimates at each decision, in the order of play.
        result: The game's result for Doctor: 1, 0 or −1. It serves as the next target of the last decision.

    Returns:
        One target for each decision, from Doctor's point of view.
    """
    target, targets = result, []
    for best_value, played_value, trace in reversed(estimates):
        target = max(-1.0, min(1.0, best_value + trace * (target - played_value)))
        targets.append(target)
    return targets[::-1]
