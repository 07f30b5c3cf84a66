"""Getting fixtures played: the processes, who plays where, and what happens when one fails."""
