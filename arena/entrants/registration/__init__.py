"""Registration: turning checkpoints, folders and outside programs into entrants."""
