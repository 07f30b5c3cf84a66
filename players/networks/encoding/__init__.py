"""Input encodings, which convert positions to input arrays for built-in and custom networks."""
