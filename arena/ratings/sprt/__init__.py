"""The statistics of a match between two entrants, and its verdict on which is stronger.

They cover the counts of game pairs by score (pentanomial counts), the sequential probability ratio test (SPRT), and
gates: the matches that decide whether a new checkpoint replaces the best so far.
"""
