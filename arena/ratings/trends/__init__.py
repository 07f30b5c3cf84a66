"""What the ratings say of training runs: each checkpoint's gain, each run's trend, and the conclusions in words."""
