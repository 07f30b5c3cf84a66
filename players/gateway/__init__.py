"""The reference engine's one-byte TCP protocol, translated to the bus."""
