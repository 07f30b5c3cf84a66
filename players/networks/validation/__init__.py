"""Checks that a network must pass before it plays.

They find which of its outputs are the policy and the value, determine how to interpret those outputs, and confirm that
the outputs are deterministic.
"""
