"""Executors: they take fixtures and return finished games, on this machine or on a Dask cluster."""
