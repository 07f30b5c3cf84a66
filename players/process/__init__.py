"""The entry points of the child processes that play a tournament's games, or that prepare for them."""
