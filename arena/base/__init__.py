"""The foundations of every job: a call's `Context`, option handling, and the base result, event and error types."""
