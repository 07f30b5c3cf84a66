"""The rules engine that the whole project shares, compiled with numba.

Compiled code does no bounds checking, so untrusted input must go through `referee.Game`.

Notation: `s` is one `STATE` record, and `states` is an array of them. A side is 0 (Doctor) or 1 (Plague), and the mover
is the side to move. Board cells (0 to 35) and compass places (36 to 60) are identified by their action codes, and a set
of them is a bitmask in which bit k stands for action k.
"""
