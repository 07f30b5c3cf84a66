"""Support for passing an in-memory `torch.nn.Module` to API calls that expect the name of a registered player.

Those calls have none of the options of `register`. A module is therefore read with the inputs, heads and output
conventions of the latest registered module of its class, and it searches like its opponent.
"""

from typing import cast

from arena import entrants
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.option_types import LiveModule
from arena.entrants import naming, roster
from arena.entrants.options import RegisterOptions, register_options
from arena.entrants.registration.exported_settings import SearchChoice
from arena.execution.types import ResolvedEntrant
from players.networks.layout import Conventions, Inputs, Layout, layout_in
from players.networks.options import NO_HEAD
from records.db import checkpoints, weights
from records.db.database import Store
from referee.support.errors import ArenaError

_REGISTER_FIRST = "call register() with the module and its options, and pass the entrant's name instead"


def name_players(context: Context, first: str | LiveModule, second: str | LiveModule) -> tuple[str, str]:
    """Return the entrant names of a match's two players, first registering any that is a `torch.nn.Module`.

    If a module's opponent is a registered network, the module gets the same search settings, so that the match compares
    only the weights.

    Raises:
        UsageError: If a player is neither a name nor a module.
        ArenaError: If a module cannot be registered, or if it may share its opponent's unusual output conventions.
    """
    named = [roster.look_up(context.store, player) for player in (first, second) if isinstance(player, str)]
    opponent = next((each for each in named if each.weights), None)

    def name_of(player: str | LiveModule) -> str:
        if isinstance(player, str):
            return player
        options = options_of_class(context.store, player)
        if opponent and options is None:
            _check_usual_conventions(opponent)
        return register_copy(context, player, (options or {}) | (_search_options(opponent) if opponent else {}))

    return name_of(first), name_of(second)


def options_of_class(store: Store, module: LiveModule) -> RegisterOptions | None:
    """Look up how the most recently registered module of the same class was read.

    Returns:
        The options of `register` that give its inputs, heads and output conventions, or None if no module of this
        class has been registered.

    Raises:
        UsageError: If `module` is not a module.
    """
    if not hasattr(module, "state_dict"):
        raise UsageError(f"a player must be an entrant's name or a torch.nn.Module, not {module!r:.60}")
    latest = checkpoints.latest_entrant_at(store, naming.path_of_module(module))
    file = weights.find(store, latest.model) if latest and latest.model else None
    return _reading_options(layout_in(file.layout)) if file else None


def inputs_option(module: LiveModule, inputs: Inputs | None) -> RegisterOptions:
    """Return the option that gives a module this input encoding, unless its architecture has fixed inputs."""
    from players.networks.builtin.tower import Tower  # It imports torch.

    return {} if isinstance(module, Tower) else {"inputs": inputs}


def register_copy(context: Context, module: LiveModule, options: RegisterOptions) -> str:
    """Register a copy of a module with these options, and return the entrant's name."""
    try:
        registration = entrants.register_one(context.store, module, register_options(**options))
    except ArenaError as error:
        if "=" not in str(error):
            raise
        # The message suggests a keyword of `register`, which the user's call does not have.
        raise ArenaError(f"{error}; {_REGISTER_FIRST}") from None
    context.emit(entrants.Registered(registration))
    return registration.name


def _reading_options(layout: Layout) -> RegisterOptions:
    """Return the options that declare whatever is not the default in a layout's inputs, heads and conventions."""
    options: RegisterOptions = {}
    if layout.inputs != "observation":
        options["inputs"] = layout.inputs
    if heads := layout.outputs:
        options |= {"policy": heads.policy or NO_HEAD, "value": heads.value or NO_HEAD}
    usual, actual = Conventions(), layout.conventions or Conventions()
    forms = ("policy_form", "value_form", "value_for")
    unusual = {name: getattr(actual, name) for name in forms if getattr(actual, name) != getattr(usual, name)}
    return options | cast(RegisterOptions, unusual)


def _search_options(opponent: ResolvedEntrant) -> RegisterOptions:
    constants = SearchChoice(tuning=opponent.entrant.tuning).constants()
    return cast(RegisterOptions, {"sims": opponent.entrant.sims, **constants})


def _check_usual_conventions(opponent: ResolvedEntrant) -> None:
    """Refuse to guess whether a module of an unknown class shares its opponent's unusual output conventions.

    A weak network's outputs do not show its conventions, and a misread candidate would fail every gate.
    """
    assert opponent.weights is not None
    if conventions := layout_in(opponent.weights.layout).conventions:
        raise ArenaError(
            f"{opponent.name!r} has its {conventions}, and it is not known whether the module does too; "
            f"{_REGISTER_FIRST}"
        )
