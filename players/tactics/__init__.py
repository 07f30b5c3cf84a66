"""Searches whose moves are whole turns: the alpha-beta player, the exact solver, puzzles and game analysis."""
