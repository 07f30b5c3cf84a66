"""Value targets by TD(λ). A game's result alone is too noisy a target for the few games that a small machine plays."""

from collections.abc import Sequence
from typing import NamedTuple


class SearchValues(NamedTuple):
    """What a search made of one decision. The values are Doctor's, from −1 to 1."""

    best_value: float
    played_value: float
    """The value of the action that was then played."""
    trace: float
    """The λ of this decision: how far the next target corrects it. 0 keeps the search's own value."""


def td_targets(estimates: Sequence[SearchValues], result: float) -> list[float]:
    """A target for each decision of a game, for Doctor: `best_value + trace * (the next target − played_value)`.

    The target after the last decision is `result`. Where the best action is always played, this is the usual λ-return.
    Elsewhere it is the off-policy one of Harutyunyan et al. (2016), which does not hold the cost of an exploring action
    against the position. We clip it to the range of a value.
    """
    target, targets = result, []
    for best_value, played_value, trace in reversed(estimates):
        target = max(-1.0, min(1.0, best_value + trace * (target - played_value)))
        targets.append(target)
    return targets[::-1]
