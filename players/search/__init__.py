"""Monte Carlo tree search (MCTS) with a network or random playouts, for tournaments, self-play and move suggestions."""
