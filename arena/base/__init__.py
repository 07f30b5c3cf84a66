"""What all commands build on: a call's `Context`, option handling, and the base result, event and error types."""
