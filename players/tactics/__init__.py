"""Searches whose moves are whole turns: the alpha-beta player, the exact solver, puzzles and game analysis.

A turn is a chain of several actions by one side. The tree search in `players.search` branches on single actions
instead.
"""
