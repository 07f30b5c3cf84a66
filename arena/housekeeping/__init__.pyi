from .backup import BackupResult as BackupResult, make_backup as make_backup
from .cleaning import Cleaning as Cleaning, clean as clean
from .editing import edit_entrants as edit_entrants
from .listing import TournamentInfo as TournamentInfo, list_tournaments as list_tournaments
from .merging import MergeResult as MergeResult, merge as merge
from .removing import Removal as Removal, remove_entrant as remove_entrant, remove_tournament as remove_tournament
from .renaming import rename as rename
