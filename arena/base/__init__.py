"""What every job builds on: the context of a call, and the base types of options, results, events and errors."""
