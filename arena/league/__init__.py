"""The jobs behind the commands: entrants, tournaments, matches and records."""
