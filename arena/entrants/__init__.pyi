from .keys import KeyFile as KeyFile, issue_keys as issue_keys
from .programs import describe_program as describe_program, register_program as register_program
from .registering import (
    RegisterOptions as RegisterOptions,
    Registration as Registration,
    find_checkpoints as find_checkpoints,
    only_checkpoint as only_checkpoint,
    register_each as register_each,
    register_file as register_file,
)
from .roster import (
    PlayerInfo as PlayerInfo,
    list_players as list_players,
    resolve_all as resolve_all,
    set_retired as set_retired,
)
