"""The `rename` command: deciding whether a name refers to a player or a tournament, and renaming whichever it is."""

from arena.base.errors import UsageError
from arena.entrants import roster
from arena.entrants.registration.names import check_free_name
from arena.entrants.renaming import Renaming, rename_entrant, rename_tournament
from players.agents import builtins
from records.db import entrants, tournaments
from records.db.database import Store
from referee.support.suggestions import command, option


def rename(store: Store, old: str, new: str, is_tournament: bool) -> Renaming:
    """Rename an entrant or a tournament.

    Args:
        store: The database.
        old: The current name. If both an entrant and a tournament have this name, the entrant is renamed.
        new: The new name.
        is_tournament: Look for a tournament only.

    Raises:
        UsageError: If nothing is named `old`, if the entrant cannot be renamed, or if `new` is a built-in's name.
    """
    with store.transaction():
        entrant = None if is_tournament else entrants.find(store, old)
        if entrant is None and (tournament := tournaments.find(store, old)):
            return Renaming("tournament", old, new, rename_tournament(store, tournament, new), {})
        if entrant is None and (is_tournament or not builtins.builtin(old)):
            what = "tournament" if is_tournament else "entrant or tournament"
            raise UsageError(f"no {what} is named {old!r}; {command('players')} and {command('tournaments')} list them")
        if entrant not in roster.registered(store) or old == entrants.UNKNOWN:
            hint = f"; for the tournament, add {option('tournament', True)}" if tournaments.find(store, old) else ""
            raise UsageError(
                f"{old!r} is a built-in, or is named after another entrant (as NAME~2 is), so it keeps its name and "
                f"cannot be renamed{hint}"
            )
        if builtins.is_builtin_name(new):
            raise UsageError(f"{new!r} is a built-in's name; choose another")
        return rename_entrant(store, old, check_free_name(new))
