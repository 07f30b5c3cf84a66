"""Tactical puzzles (positions with a proven win or defence): checking answers, mining games, and the bundled suite."""
