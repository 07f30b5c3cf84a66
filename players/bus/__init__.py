"""The player's side of the bus: the connection to the referee, and the loop that runs agents on it."""
