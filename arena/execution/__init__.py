"""Getting fixtures played: the processes, which worker plays what, and what happens when one fails."""
