"""Training of the NNUE evaluation network of the built-in player `expert`: `python -m players.expert FILE`."""
