from .keys import KeyFile as KeyFile, issue_keys as issue_keys
from .matching import NameChoices as NameChoices
from .programs import describe_program as describe_program, register_program as register_program
from .registering import (
    RegisterOptions as RegisterOptions,
    Registration as Registration,
    find_checkpoints as find_checkpoints,
    network_class as network_class,
    register_each as register_each,
    register_one as register_one,
)
from .renaming import Renaming as Renaming
from .roster import (
    PlayerInfo as PlayerInfo,
    list_players as list_players,
    resolve_all as resolve_all,
    set_retired as set_retired,
    shown_names as shown_names,
    tagged as tagged,
)
