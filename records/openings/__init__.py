"""Starting positions: the opening books shipped with the package, and the choice of a position for each pair of games.

A *pair* is two games between the same players from the same position, with the sides swapped.
"""
