"""The built-in network architectures: the arena's `ArenaNet` and `GuidedNet`, and the reference engine's network."""
