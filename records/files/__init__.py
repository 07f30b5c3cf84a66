"""File handling: atomic writes, archives, size-limited logs, and text decoding."""
