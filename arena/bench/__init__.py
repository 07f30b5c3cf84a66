"""`arena bench`: every figure comes from a real run on this machine."""
