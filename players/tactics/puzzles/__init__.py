"""Puzzles: positions with a proven result, how they are mined from games, and the shipped suite."""
