"""The `Conclusion` type for statements about training runs, and the thresholds that all conclusions share."""

from dataclasses import dataclass
from enum import StrEnum

from arena.ratings.fit.estimates import Rating

DOUBT = 0.025
"""The one-sided significance level, which matches a 95% interval that excludes zero.

Where several comparisons are made at once, it is divided by their number (Bonferroni correction).
"""
NEGLIGIBLE = 25.0
"""An Elo difference below this is too small to matter. It corresponds to an expected score of about 53.6%."""


class Claim(StrEnum):
    """The kinds of conclusion about training runs. docs/ratings.md gives the rule for each."""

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
    """A sentence about training runs, with its claim in a structured form that tests can check.

    Attributes:
        claim: The kind of conclusion.
        text: The sentence that the user sees.
        subjects: The names of the checkpoints that it is about, or of the runs if it compares runs. The main one is
            first.
        at: For a comparison of runs, the progress at which they are compared.
        unsettled: The checkpoints whose order more games would settle, with the apparently strongest first.
    """

    claim: Claim
    text: str
    subjects: tuple[str, ...] = ()
    at: float | None = None
    unsettled: tuple[str, ...] = ()


def in_words(difference: Rating, sign: str = "") -> str:
    """Format an Elo difference as `120 ± 40 Elo`, or as `at least 406 Elo` if only a bound is known.

    Pass `sign="+"` to put a plus sign before a positive number.
    """
    if difference.bound == "lower":
        return f"at least {round(difference.low):{sign}} Elo"
    if difference.bound == "upper":
        return f"at most {round(difference.high):{sign}} Elo"
    return f"{round(difference.elo):{sign}} ± {difference.margin:.0f} Elo"
