from .choosing import (
    Choice as Choice,
    matching_runs as matching_runs,
    shown_names as shown_names,
)
from .keys import KeyFile as KeyFile, issue_keys as issue_keys, renew_missing_secrets as renew_missing_secrets
from .listing import PlayerInfo as PlayerInfo, list_players as list_players
from .live_modules import (
    inputs_option as inputs_option,
    name_players as name_players,
    options_of_class as options_of_class,
    register_copy as register_copy,
)
from .registration.events import FoundRun as FoundRun, Registered as Registered
from .registration.folders import (
    find_checkpoints as find_checkpoints,
    register_each as register_each,
    register_one as register_one,
)
from .registration.networks import check_options as check_options
from .registration.programs import describe_program as describe_program, register_program as register_program
from .registration.result import Registration as Registration
from .registration.sides import register_sides as register_sides
from .renaming import Renaming as Renaming
from .roster import (
    resolve_all as resolve_all,
    set_retired as set_retired,
)
from .stored_code import trust_networks as trust_networks
