"""Renaming an entrant (rated player) or a tournament, everywhere in the database that the name is stored."""

from dataclasses import dataclass

from arena.base.results import Result
from arena.entrants import roster
from arena.entrants.in_use import check_entrants_idle, check_tournaments_idle
from records.db import editing, entrants, tournaments
from records.db.database import Store
from records.db.tournaments import Tournament
from referee.support.errors import ArenaError


@dataclass(frozen=True)
class Renaming(Result):
    """The result of renaming an entrant or a tournament.

    Attributes:
        kind: What was renamed: `entrant` or `tournament`.
        old: The previous name.
        new: The new name.
        games: The number of stored games whose records were updated.
        also: The new names of everything that was renamed with an entrant, keyed by previous name: its variants
            (`NAME~2`, `NAME@SIMS`), and the matches that are named after it.
    """

    kind: str
    old: str
    new: str
    games: int
    also: dict[str, str]


def rename_entrant(store: Store, old: str, new: str) -> Renaming:
    """Rename an entrant, its variants (`NAME~2`, `NAME@SIMS`), and its matches, which have names like `A v B`.

    Raises:
        ArenaError: If a new name is invalid or taken, or if the entrant is playing.
    """
    names = {variant.name: new + variant.name[len(old) :] for variant in roster.variants_of(store, old)}
    for name in names.values():
        if entrants.find(store, entrants.check_name(name)):
            raise ArenaError(
                f"the name {name!r} is taken; choose another name, or first rename or remove the entrant that has it"
            )
    check_entrants_idle(store, names)
    matches = [(each, _renamed_match(store, each, names)) for each in tournaments.every_tournament(store)]
    count = editing.rename_entrants(store, names)
    also = {name: renamed for name, renamed in names.items() if name != old}
    for tournament, match_name in matches:
        if match_name:
            rename_tournament(store, tournament, match_name)
            also[tournament.name] = match_name
    return Renaming("entrant", old, new, count, also)


def _renamed_match(store: Store, tournament: Tournament, names: dict[str, str]) -> str | None:
    """Return the name that a two-player match must get when entrants are renamed, or None if it keeps its name.

    A match is looked up by its players' names. So if `names` maps the entrant `A` to `C`, the match `A v B` becomes `C
    v B`.
    """
    first, is_versus, rest = tournament.name.partition(" v ")
    everyone = entrants.names_by_id(store).values()
    second = max((name for name in everyone if f"{rest} ".startswith(f"{name} ")), key=len, default="")
    name = names.get(first, first) + is_versus + names.get(second, second) + rest[len(second) :]
    return name if tournament.format == "match" and is_versus and not tournaments.find(store, name) else None


def rename_tournament(store: Store, tournament: Tournament, new: str) -> int:
    """Rename a tournament, and return its number of games.

    Raises:
        ArenaError: If the new name is taken, or the tournament is being played.
    """
    if tournaments.find(store, new):
        raise ArenaError(f"the name {new!r} is taken by a tournament; rename or remove that one first")
    check_tournaments_idle(store, [tournament.name, new])
    return editing.rename_tournament(store, tournament, new)
