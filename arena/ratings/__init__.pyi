from .experiments.budgets import describe_budgets as describe_budgets
from .experiments.comparison import ComparedGroup as ComparedGroup, Comparison as Comparison, compare as compare
from .experiments.experiment import Experiment as Experiment, experiment_of as experiment_of
from .experiments.grouping import group_label as group_label
from .fit.estimates import Rating as Rating
from .planning.field_prior import FieldPrior as FieldPrior
from .planning.goal import Goal as Goal, Obstacle as Obstacle, Round as Round
from .planning.race import (
    RaceState as RaceState,
    assess_race as assess_race,
    games_to_finish as games_to_finish,
    linking_pairs as linking_pairs,
    racing_pairs as racing_pairs,
)
from .planning.rounds import plan_round as plan_round
from .planning.survey import (
    among_rated as among_rated,
    checks_of_falls as checks_of_falls,
    games_to_rate as games_to_rate,
    kept_connected as kept_connected,
    survey_stages as survey_stages,
)
from .sprt.gates import stored_gates as stored_gates
from .tables.game_log import GameLog as GameLog
from .tables.pool import LADDER as LADDER
from .tables.results import EloRow as EloRow, EloTable as EloTable, elo_table as elo_table
from .tables.standings import (
    NoGames as NoGames,
    Scope as Scope,
    Standings as Standings,
    rate as rate,
    scope_of as scope_of,
)
from .tables.table import RatingTable as RatingTable
from .trends.axes import BUDGETS as BUDGETS, progress_axis as progress_axis, x_text as x_text
from .trends.comparisons import rivals_of as rivals_of
from .trends.conclusions import (
    Conclusions as Conclusions,
    Generations as Generations,
    command_to_halve as command_to_halve,
    describe_runs as describe_runs,
)
from .trends.generations import Generation as Generation, generations_of as generations_of, rows_by_run as rows_by_run
