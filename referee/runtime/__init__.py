"""What the arena's processes need besides the rules: the compile cache, the channel to the parent, memory settings."""
