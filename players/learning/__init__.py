"""Self-play, the replay buffer, and learning."""
