"""Links that keep their meaning when an entrant or a tournament is renamed."""

import re

from starlette.exceptions import HTTPException

from arena.base.text import near_spelling
from arena.entrants import roster
from records.db import entrants, tournaments
from records.db.database import Store
from records.transfer.identities import ENTRANT_PATTERN

_PERMALINK = re.compile(f"(?P<name>.+)!(?P<identity>{ENTRANT_PATTERN})")


def permalink_of(name: str, identity: str) -> str:
    """Return an entrant's permalink. A built-in's is just its name, which is also its identity."""
    return name if identity == name else f"{name}!{identity}"


def name_in(permalink: str) -> str:
    """Return the name that an entrant had when this permalink was written."""
    return parts["name"] if (parts := _PERMALINK.fullmatch(permalink)) else permalink


class Permalinks:
    """Converts between entrants' names and their *permalinks*, the values that stand for them in URLs and forms.

    A permalink is `NAME!IDENTITY`. The identity, an identifier that survives renaming, selects the entrant. The name
    makes the link readable, and is shown in the error message if the entrant has been removed. A plain name is accepted
    wherever a permalink is.

    The old names of renamed or removed entrants are remembered, because cached ratings show those names until the
    ratings are fitted again.
    """

    def __init__(self) -> None:
        self._identities: dict[str, str] = {}

    def update(self, identities: dict[str, str]) -> None:
        """Learn the entrants' identities, which are keyed by their current names."""
        self._identities.update(identities)

    def __call__(self, name: str) -> str:
        """Return the permalink for a name. An unknown name is returned as it is."""
        return permalink_of(name, self._identities.get(name, name))

    def current_name(self, store: Store, permalink: str) -> str:
        """Return the current name of the entrant that a permalink selects. An unknown plain name is returned as it is.

        Raises:
            HTTPException: With status 404, if the entrant has been removed.
        """
        if entrants.find(store, permalink) or not (parts := _PERMALINK.fullmatch(self(permalink))):
            return permalink
        stored = entrants.with_identity(store, parts["identity"])
        if (name := stored.name if stored else roster.name_with_identity(store, parts["identity"])) is None:
            raise HTTPException(404, f"The entrant {parts['name']!r} has been removed.")
        return name

    def entrant(self, store: Store, permalink: str) -> entrants.Entrant:
        """Return the stored entrant that a permalink selects, or raise a 404 error that says why there is none."""
        name = self.current_name(store, permalink)
        if (stored := entrants.find(store, name)) is None or name == entrants.UNKNOWN:
            close = near_spelling(name, entrants.names_by_id(store).values())
            raise HTTPException(404, f"No entrant is named {name!r}." + (f" Did you mean {close!r}?" if close else ""))
        return stored


def tournament_name(store: Store, name: str) -> str:
    """Return the current name of the tournament that has this name, or else had it before a rename.

    Raises:
        HTTPException: With status 404, if there is no such tournament.
    """
    if tournaments.find(store, name):
        return name
    for tournament in reversed(tournaments.every_tournament(store)):
        if name in tournament.former_names:
            return tournament.name
    raise HTTPException(404, f"No tournament is named {name!r}. If there was one, it has been removed.")
