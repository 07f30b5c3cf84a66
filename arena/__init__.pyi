from .base.errors import ArenaError as ArenaError, UsageError as UsageError
from .base.events import Event as Event, Notice as Notice, Progress as Progress, TaskEnded as TaskEnded
from .base.results import Result as Result
from .bench.run import Figure as Figure, Measured as Measured
from .entrants.keys import KeyFile as KeyFile
from .entrants.listing import PlayerInfo as PlayerInfo
from .entrants.registration.events import Registered as Registered, RunsFound as RunsFound
from .entrants.registration.result import Registration as Registration
from .entrants.renaming import Renaming as Renaming
from .envs.gymnasium_env import gym_env as gym_env
from .envs.pettingzoo_env import env as env
from .execution.events import Fault as Fault
from .external.check import Checked as Checked, CheckResult as CheckResult, Finding as Finding
from .external.gateway import GatewayResult as GatewayResult
from .facade import Arena as Arena
from .games.analysis import AnalysedTurn as AnalysedTurn, Analysis as Analysis, MistakeRates as MistakeRates
from .games.exporting import ExportResult as ExportResult
from .games.importing import ImportResult as ImportResult
from .games.listing import GameInfo as GameInfo
from .games.puzzle_making import PuzzleSuite as PuzzleSuite
from .games.puzzle_scoring import PuzzleScore as PuzzleScore
from .games.verifying import VerifyResult as VerifyResult
from .housekeeping.backup import BackupResult as BackupResult
from .housekeeping.cleaning import Cleaning as Cleaning
from .housekeeping.listing import TournamentInfo as TournamentInfo
from .housekeeping.merging import MergeResult as MergeResult
from .housekeeping.removing import Removal as Removal
from .human.game import HumanGame as HumanGame
from .insight.diagnosis import Diagnosis as Diagnosis
from .insight.inspection import Inspection as Inspection
from .ratings.experiments.comparison import ComparedGroup as ComparedGroup, Comparison as Comparison
from .ratings.tables.results import EloDifference as EloDifference, EloRow as EloRow, EloTable as EloTable
from .ratings.trends.conclusions import Generations as Generations
from .ratings.trends.generations import Generation as Generation
from .scheduler.best_result import BestResult as BestResult, Contender as Contender
from .scheduler.events import (
    GameFinished as GameFinished,
    NewcomersRated as NewcomersRated,
    PaceMeasured as PaceMeasured,
    Standing as Standing,
    TournamentStarted as TournamentStarted,
)
from .scheduler.match_result import MatchResult as MatchResult
from .scheduler.result import Estimate as Estimate, TournamentResult as TournamentResult
from .setups.evaluating import SetupEvaluation as SetupEvaluation
from .setups.generating import GeneratedSetups as GeneratedSetups
from .setups.openings import OpeningBook as OpeningBook
from .setups.predictor import SetupPrediction as SetupPrediction
from .setups.predictor_training import PredictorQuality as PredictorQuality
from .training.comparison import RunSummary as RunSummary
from .training.events import GenerationFinished as GenerationFinished, LossesMeasured as LossesMeasured
from .training.loop import TrainResult as TrainResult
from .training.selfplay import SelfPlayData as SelfPlayData
from .web.report import ReportResult as ReportResult
from .web.server import Serving as Serving, WebServer as WebServer
