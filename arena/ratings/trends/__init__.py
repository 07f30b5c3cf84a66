"""Analysis of training runs from their ratings: each checkpoint's gain, each run's trend, and a written summary."""
