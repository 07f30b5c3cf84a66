"""The Elo table: selecting the games to rate, ranking the entrants, and writing the notes under the table."""
