"""Registration: adding checkpoints and outside programs to the database as entrants (named players with a rating)."""
