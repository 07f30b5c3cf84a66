"""From results to ratings and verdicts. docs/ratings.md gives the method."""
