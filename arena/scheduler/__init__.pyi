from .best import race_request as race_request, run_race as run_race
from .best_result import BestResult as BestResult
from .match import (
    at_equal_time as at_equal_time,
    match_request as match_request,
    play_match as play_match,
    result_without_play as result_without_play,
    sprt_bounds as sprt_bounds,
)
from .match_result import MatchResult as MatchResult
from .rate import estimate_rating as estimate_rating, rating_request as rating_request, run_rating as run_rating
from .result import Estimate as Estimate, TournamentResult as TournamentResult
from .tournament import tournament_request as tournament_request
from .watching import watch_folder as watch_folder
