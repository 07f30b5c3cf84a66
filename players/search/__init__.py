"""The one tree search. It serves tournaments, self-play and hints, with a network or with random playouts."""
