from .planning import first_round as first_round, next_round as next_round, out_of_reach as out_of_reach
from .results import EloRow as EloRow, EloTable as EloTable, elo_table as elo_table
from .standings import Anchors as Anchors, NoGames as NoGames, Scope as Scope, rate as rate
