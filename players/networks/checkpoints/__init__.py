"""Reading the checkpoint files that people have, without running code from them, except in `trusted_pickle`."""
