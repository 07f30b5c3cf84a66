"""What all four packages need: the error classes, numba's compile cache, the clock, and suggested commands."""
