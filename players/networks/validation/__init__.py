"""Checks that a network must pass before it plays: its heads, its output conventions, and deterministic outputs."""
