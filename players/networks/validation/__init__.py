"""Checks that a network passes before it plays: its heads, their conventions, and repeatable outputs."""
