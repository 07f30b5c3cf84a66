"""Making `expert`'s network. `python -m players.expert FILE` runs the whole recipe."""
