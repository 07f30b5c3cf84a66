"""The built-in network architectures: the arena's `ArenaNet` and `GuidedNet`, and PathogenEngine's `ReferenceNet`."""
