"""Support for passing an in-memory `torch.nn.Module` to API calls that expect the name of a registered player."""

from arena import entrants
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.option_types import LiveModule
from arena.entrants import roster
from arena.entrants.options import register_options


def name_of_player(context: Context, player: str | LiveModule, sims: int | None = None) -> str:
    """Return the entrant name for `player`. If `player` is a torch module, first register a copy of it.

    Args:
        context: The call's context.
        player: A name, or a module.
        sims: The number of search simulations per decision for a module. None means the default of `register`.

    Raises:
        UsageError: If `player` is neither a name nor a module.
        ArenaError: If the module cannot be registered.
    """
    if isinstance(player, str):
        return player
    if not hasattr(player, "state_dict"):
        raise UsageError(f"a player must be an entrant's name or a torch.nn.Module, not {player!r:.60}")
    registration = entrants.register_one(context.store, player, register_options(sims=sims))
    context.emit(entrants.Registered(registration))
    return registration.name


def name_players(context: Context, first: str | LiveModule, second: str | LiveModule) -> tuple[str, str]:
    """Return the entrant names of a match's two players, first registering any that is a `torch.nn.Module`.

    If a module's opponent is a registered network, the module gets the same number of search simulations, so that the
    match compares only the weights.
    """
    named = [roster.look_up(context.store, player) for player in (first, second) if isinstance(player, str)]
    sims = next((each.entrant.sims for each in named if each.weights), None)
    return name_of_player(context, first, sims), name_of_player(context, second, sims)
