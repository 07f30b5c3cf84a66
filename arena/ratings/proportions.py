"""Wilson's score interval for a binomial proportion."""

import math

_Z = 1.959964


def wilson_interval(share: float, trials: int) -> tuple[float, float]:
    """Return Wilson's 95% confidence interval for a proportion.

    Unlike the normal approximation, it stays accurate near 0 and 1.

    Args:
        share: The observed proportion of successes, from 0 to 1.
        trials: The number of trials, at least 1.

    Returns:
        The lower and upper ends of the interval, within [0, 1].
    """
    shrink = _Z**2 / trials
    centre = (share + shrink / 2) / (1 + shrink)
    margin = _Z * math.sqrt((share * (1 - share) + shrink / 4) / trials) / (1 + shrink)
    return max(0.0, centre - margin), min(1.0, centre + margin)
