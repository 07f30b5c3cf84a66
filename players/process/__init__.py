"""The entry points of the child processes that the scheduler starts for players."""
