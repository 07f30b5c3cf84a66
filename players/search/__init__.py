"""Monte Carlo tree search (MCTS), used by tournaments, self-play and hints, with a network or random playouts."""
