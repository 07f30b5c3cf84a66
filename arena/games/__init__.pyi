from .analysis import (
    Analysis as Analysis,
    MistakeRates as MistakeRates,
    analyse_game as analyse_game,
    mistake_rates as mistake_rates,
)
from .exporting import (
    ExportResult as ExportResult,
    export as export,
    export_model as export_model,
    is_training_data as is_training_data,
)
from .importing import ImportResult as ImportResult, import_games as import_games
from .listing import GameInfo as GameInfo, list_games as list_games
from .puzzle_making import PuzzleSuite as PuzzleSuite, make_puzzles as make_puzzles
from .puzzle_scoring import PuzzleScore as PuzzleScore, run_puzzles as run_puzzles
from .sgf_files import first_record as first_record, read_setups as read_setups
from .verifying import VerifyResult as VerifyResult, verify_games as verify_games
