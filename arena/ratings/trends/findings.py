"""A conclusion about some runs, and the standards of evidence that all conclusions share."""

from dataclasses import dataclass
from enum import StrEnum

from arena.ratings.fit.estimates import Rating

DOUBT = 0.025
"""A difference is sure once its 95% interval leaves out zero. Where several are looked at, they share this."""
NEGLIGIBLE = 25.0
"""A difference of fewer Elo is too small to matter. It is a score of about 53.6%."""


class Claim(StrEnum):
    """The kinds of conclusion. docs/ratings.md gives the rule for each, and how often it is false."""

    BEST_CHECKPOINT = "best checkpoint"
    NEAR_BEST = "nearly the best"
    REGRESSION = "went wrong"
    IMPROVING = "still improving"
    STOPPED = "stopped improving"
    PEAKED = "peaked"
    FLAT = "flat"
    IMPROVED = "improved up to"
    ABOVE = "above an earlier one"
    NEAR_EQUAL = "like an earlier one"
    AHEAD = "ahead"
    LEVEL = "level"
    BEST_RUN = "best run"
    CHAMPION = "champion"
    UNKNOWN = "cannot tell"


@dataclass(frozen=True, slots=True)
class Conclusion:
    """A sentence, with what it claims in a form that can be checked.

    Attributes:
        subjects: The checkpoints that it is about, or for a comparison of runs the runs. The main one is first.
        at: For a comparison of runs, the progress at which they are compared.
        unsettled: Two checkpoints whose difference more games would settle, the one that seems stronger first.
    """

    claim: Claim
    text: str
    subjects: tuple[str, ...] = ()
    at: float | None = None
    unsettled: tuple[str, ...] = ()


def in_words(difference: Rating, sign: str = "") -> str:
    """Spell a difference as `120 ± 40 Elo`, or by its bound after a sweep. A `sign` of `+` shows a positive one's."""
    if difference.bound == "lower":
        return f"at least {round(difference.low):{sign}} Elo"
    if difference.bound == "upper":
        return f"at most {round(difference.high):{sign}} Elo"
    return f"{round(difference.elo):{sign}} ± {difference.margin:.0f} Elo"
