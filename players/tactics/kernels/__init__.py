"""The numba kernels of the alpha-beta search and the solver, whose moves are whole turns rather than single actions.

Notation: `s` is a `SEARCH_STATE` record, `table` a `ROUTE_TABLE` record, `h` a search's `HEADER` record, and `f` one
`FRAME` of its stack. A record that Python passes to a kernel is wrapped in an array of shape [1], with a plural name
such as `tables`. The mover is the side to move, and sets of cells are bitmasks. `turns.py` defines packed turns.
"""
