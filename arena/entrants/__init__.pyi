from .choosing import (
    Choice as Choice,
    matching_runs as matching_runs,
    shown_names as shown_names,
)
from .events import FoundRun as FoundRun, Registered as Registered
from .folders import find_checkpoints as find_checkpoints, register_each as register_each, register_one as register_one
from .keys import KeyFile as KeyFile, issue_keys as issue_keys, renew_missing_secrets as renew_missing_secrets
from .listing import PlayerInfo as PlayerInfo, list_players as list_players
from .programs import describe_program as describe_program, register_program as register_program
from .registering import check_options as check_options
from .registration import Registration as Registration
from .renaming import Renaming as Renaming
from .roster import (
    resolve_all as resolve_all,
    set_retired as set_retired,
)
from .sides import register_sides as register_sides
from .stored_code import trust_networks as trust_networks
