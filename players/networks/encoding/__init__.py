"""The hand-made input planes of the arena's own networks."""
