"""`arena train` and `arena runs`."""
