"""The processes that the scheduler starts for players, and their start-up."""
