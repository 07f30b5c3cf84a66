"""The uncertainty of a share of successes."""

import math

_Z = 1.959964


def wilson_interval(share: float, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval. Unlike the normal approximation, it holds near 0 and 1."""
    shrink = _Z**2 / trials
    centre = (share + shrink / 2) / (1 + shrink)
    margin = _Z * math.sqrt((share * (1 - share) + shrink / 4) / trials) / (1 + shrink)
    return max(0.0, centre - margin), min(1.0, centre + margin)
