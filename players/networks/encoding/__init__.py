"""The encodings that turn positions into a network's inputs, for the arena's networks and for a user's own."""
