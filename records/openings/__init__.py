"""Starting positions: the shipped opening books, and which position each pair of games gets."""
