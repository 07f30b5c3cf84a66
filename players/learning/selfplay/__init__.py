"""Generating games by self-play, as training data."""
