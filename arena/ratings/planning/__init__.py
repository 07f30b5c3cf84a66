"""The planner: which games to play next, so that ratings reach a target error at the least cost.

It is pure, and keeps nothing between rounds:

    while (plan := plan_round(goal, table_of_all_games_so_far())).pairs:
        play(plan.pairs)
"""
