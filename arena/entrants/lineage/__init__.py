"""Inference of the lineage of registered checkpoints: their training runs, order and parent checkpoints.

Terms used in this package:

- A *field* is a number, date or hash in a path. Its *label* is the word that describes it, as `lr` does in `lr=0.1`.
- A *counter* is a field that measures the progress of training, as in `gen3` or `step=400`.
- A *run position* is a checkpoint's generation and step.
- A *family* is a group of paths that differ only in their fields.
- A *reading* is what one path says about its checkpoint: its run, run position and attributes.

These modules turn paths into readings, without the database:

- `tokens` splits a path into words, numbers, dates and hashes, each with its label.
- `layouts` infers from a whole set of paths which fields are counters and which distinguish runs. Its steps are in
  `counters`, `families` and `roles`.
- `patterns` parses paths with the user's `--pattern`, and writes an inferred layout as a pattern.
- `readings` defines the result that `layouts` and `patterns` give for one path.

These modules turn readings into stored lineage:

- `series` groups the registered files by the training that saved them, and detects restarts and copies.
- `history` stores each entrant's run, run position and attributes.
- `parents` guesses, from counters and weights, which checkpoint a run was continued from.
- `forecast` predicts the runs of files that are about to be registered, so that their entrants can be named.
- `given` applies the lineage options that the user gives.
"""
