"""The numba kernels of the alpha-beta search and the solver, which search whole turns rather than single actions."""
