"""Comparing hyperparameter settings across random seeds, at an equal amount of training or search.

Nothing here does I/O.

- `curves` gives the Elo of each run or network along an x axis.
- `grouping` sorts the curves into groups by an attribute.
- `seeds` has the statistics: intervals that include the spread between a group's runs.
- `experiment` evaluates the groups at any point, for tables and charts alike.
- `ranking` orders them at one point, and decides whether one is significantly ahead.
- `comparison` builds the result of `Arena.compare`, and `wording` its summary.
- `budgets` builds the rows of `Arena.generations` for an axis of search budget.
"""
