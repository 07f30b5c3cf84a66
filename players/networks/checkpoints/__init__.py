"""Readers for common PyTorch checkpoint formats. Only `trusted_pickle` executes code from a checkpoint."""
