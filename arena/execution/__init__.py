"""Executors: they take fixtures (scheduled games) and return finished games, on this machine or on a Dask cluster."""
