"""The command line. A command parses its arguments, calls `Arena`, and prints the result."""

from arena.cli.entry import main

__all__ = ["main"]
