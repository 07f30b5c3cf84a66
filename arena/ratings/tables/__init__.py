"""The Elo table: which games count, ranks, and the notes under it."""
