"""The built-in architectures: the arena's own two, and the reference engine's."""
