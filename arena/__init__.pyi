from .api import Arena as Arena
from .bench.run import Figure as Figure
from .entrants.keys import KeyFile as KeyFile
from .entrants.registering import Registration as Registration
from .entrants.renaming import Renaming as Renaming
from .entrants.roster import PlayerInfo as PlayerInfo
from .environment import env as env
from .errors import ArenaError as ArenaError, UsageError as UsageError
from .events import (
    Checked as Checked,
    Event as Event,
    Fault as Fault,
    GameFinished as GameFinished,
    GenerationFinished as GenerationFinished,
    LossesMeasured as LossesMeasured,
    Measured as Measured,
    NewcomersRated as NewcomersRated,
    Notice as Notice,
    Progress as Progress,
    Registered as Registered,
    Serving as Serving,
    Standing as Standing,
    TaskEnded as TaskEnded,
    TournamentStarted as TournamentStarted,
)
from .external.check import CheckResult as CheckResult, Finding as Finding
from .external.gateway import GatewayResult as GatewayResult
from .games.analysis import AnalysedTurn as AnalysedTurn, Analysis as Analysis, MistakeRates as MistakeRates
from .games.exporting import ExportResult as ExportResult
from .games.importing import ImportResult as ImportResult
from .games.listing import GameInfo as GameInfo
from .games.puzzle_making import PuzzleSuite as PuzzleSuite
from .games.puzzle_runs import PuzzleScore as PuzzleScore
from .games.verifying import VerifyResult as VerifyResult
from .housekeeping.backup import BackupResult as BackupResult
from .housekeeping.cleaning import Cleaning as Cleaning
from .housekeeping.listing import TournamentInfo as TournamentInfo
from .housekeeping.merging import MergeResult as MergeResult
from .housekeeping.removing import Removal as Removal
from .human.game import HumanGame as HumanGame
from .ratings.results import EloRow as EloRow, EloTable as EloTable
from .results import Result as Result
from .scheduler.match_result import MatchResult as MatchResult
from .scheduler.result import TournamentResult as TournamentResult
from .setups.evaluating import SetupEvaluation as SetupEvaluation
from .setups.generating import GeneratedSetups as GeneratedSetups
from .setups.openings import OpeningBook as OpeningBook
from .setups.predictor import SetupPrediction as SetupPrediction
from .setups.predictor_training import PredictorQuality as PredictorQuality
from .single_agent import gym_env as gym_env
from .training.comparison import RunSummary as RunSummary
from .training.loop import TrainResult as TrainResult
from .training.selfplay import SelfPlayData as SelfPlayData
from .web.report import ReportResult as ReportResult
from .web.server import WebServer as WebServer
