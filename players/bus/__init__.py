"""A player's side of the bus."""
