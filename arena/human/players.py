"""Choosing the two players of a human game, and their sides."""

import getpass
from contextlib import suppress

from arena.base.errors import UsageError
from arena.entrants import roster
from arena.entrants.kinds import NameOnlyEntrant, kind_of
from arena.entrants.registration.names import check_free_name
from arena.execution.types import ResolvedEntrant
from players.agents.builtins import STARTER
from records.db import entrants, ongoing_games
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind, free_name
from records.record import Record
from referee import Side

SECOND_PERSON = "human"
"""The opponent name that asks for a second person at the same keyboard."""


def choose_players(
    store: Store, opponent: str | None, side: str | None, name: str | None, friend: str | None, loaded: Record | None
) -> dict[Side, ResolvedEntrant]:
    """Resolve the two players of a human game.

    If `loaded` is an unfinished human game in this database, its players and sides are the defaults.

    Args:
        store: The database.
        opponent: The opposing entrant's name, or `human` for a second person. The default is `starter`.
        side: The person's side. The default is Doctor.
        name: The person's name. The default is the user's login name.
        friend: The name of a second person, who then plays in place of `opponent`.
        loaded: The record that the game continues from, if any.

    Returns:
        The players keyed by side, with the first person's entry first.

    Raises:
        UsageError: If a person's name belongs to a playable entrant, or both players have the same name.
    """
    seated = {each: getattr(loaded, each).name for each in Side} if loaded else {}
    is_ongoing = loaded is not None and ongoing_games.find(store, loaded) is not None
    people = {each: seated[each] for each in Side if is_ongoing and not _is_playable(store, seated[each])}
    wanted = name or _login(store)
    own = Side(side or next((each for each in seated if seated[each] == wanted), next(iter(people), Side.DOCTOR)))
    person = _person(store, name or people.get(own) or wanted)
    if opponent is None and own in people:
        opponent = SECOND_PERSON if own.other in people else seated[own.other]
    if friend or (opponent == SECOND_PERSON and not _is_playable(store, opponent)):
        other = _person(store, friend or people.get(own.other) or _not_imported(store, "friend"))
    else:
        other = roster.resolve(store, opponent or STARTER.name)
    if other.name == person.name:
        raise UsageError("the two people need different names")
    return {own: person, own.other: other}


def check_persons_name(store: Store | None, name: str) -> str:
    """Return `name` if a person may use it. Raise `UsageError` if it is reserved or belongs to a playable entrant."""
    if _is_playable(store, check_free_name(name)):
        raise UsageError(f"{name!r} is an entrant's name, so a person cannot use it; choose another name")
    return name


def _is_playable(store: Store | None, name: str) -> bool:
    known = entrants.find(store, name) if store else None
    return known is not None and kind_of(known).is_playable


def _login(store: Store) -> str:
    """Return the default name for a person: the user's login name, or `you` if that is unavailable.

    The name of an imported entrant is never reused, because that entrant's games may be another person's.
    """
    name = "you"
    with suppress(KeyError, OSError, UsageError):
        name = check_persons_name(store, getpass.getuser())
    return _not_imported(store, name)


def _not_imported(store: Store, name: str) -> str:
    """Return `name`, altered if necessary so that it differs from every imported entrant's name."""
    return free_name(name, {each.name for each in entrants.everyone(store) if each.kind is EntrantKind.IMPORTED})


def _person(store: Store, name: str) -> ResolvedEntrant:
    return NameOnlyEntrant(Entrant(check_persons_name(store, name), EntrantKind.PERSON))
