"""The planner, which chooses the games that bring the ratings to a target margin of error at the least cost.

It is a pure function of the goal and the games so far, and keeps no state between rounds.
`arena.scheduler.formats.TargetError` calls `plan_round` for each of its batches.
"""
