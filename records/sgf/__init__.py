"""SGF: its syntax, and what it means for Pathogen."""
