"""Reading the training history of registered checkpoints: their runs, their order and their parents.

From paths to readings, with no database:

- `tokens` splits a path into words, numbers, dates and hashes, each with its label.
- `layouts` infers from a whole set of paths which fields count, and which tell runs apart. Its steps are in
  `counters`, `families` and `roles`.
- `patterns` reads paths by the user's `--pattern`, and writes an inferred layout as a pattern.
- `readings` defines what both of those give for one path.

From readings to stored lineage:

- `series` groups the registered files into series, and finds restarts and copies.
- `history` stores each entrant's run, position and attributes.
- `parents` guesses from the counts and the weights where a run continues another.
- `forecast` reads files that are about to be registered, to name their entrants.
- `given` applies what the user says of an entrant.
"""
