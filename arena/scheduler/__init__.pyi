from .formats import (
    plan_tournament as plan_tournament,
    run_tournament as run_tournament,
)
from .match import (
    at_equal_time as at_equal_time,
    match_name as match_name,
    plan_match as plan_match,
    run_match as run_match,
    sprt_bounds as sprt_bounds,
)
from .match_result import MatchResult as MatchResult
from .result import TournamentResult as TournamentResult
from .resuming import resume as resume
from .spec import TournamentSpec as TournamentSpec
from .watching import watch_folder as watch_folder
