"""AlphaZero-style training: self-play, the replay buffer, and gradient descent."""
