"""Utilities that all four packages share, such as error classes, numba's compile cache and a clock for time-outs."""
