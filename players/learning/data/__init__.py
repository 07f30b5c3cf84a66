"""Training data: samples, the replay buffer, symmetries, and the file formats."""
