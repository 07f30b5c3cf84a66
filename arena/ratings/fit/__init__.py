"""The joint Bradley-Terry fit of all ratings, and its confidence intervals."""
