"""Search over whole turns: the alpha-beta player, the exact solver, puzzles and game analysis."""
