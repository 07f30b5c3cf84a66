"""Self-play, the memory of it, and learning from it."""
