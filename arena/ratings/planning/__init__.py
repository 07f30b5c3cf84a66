"""The planner, which chooses the games that bring the ratings to a target margin of error at the least cost.

It is a pure function of the goal and the games so far, and keeps no state between rounds:

    while (plan := plan_round(goal, table_of_all_games_so_far())).pairs:
        play(plan.pairs)
"""
