"""What decides moves: the built-ins, the searching agent, and the base class for a user's own player."""
