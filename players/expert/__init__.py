"""Training of the small evaluation network (NNUE) of the built-in player `expert`: `python -m players.expert FILE`."""
