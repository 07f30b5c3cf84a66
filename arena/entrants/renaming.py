"""Giving an entrant or a tournament another name, everywhere that the name is written."""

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
    """What was renamed: `kind` is `entrant` or `tournament`. `also` has the copies and matches that followed."""

    kind: str
    old: str
    new: str
    games: int
    also: dict[str, str]


def rename_entrant(store: Store, old: str, new: str) -> Renaming:
    names = {variant.name: new + variant.name[len(old) :] for variant in roster.variants_of(store, old)}
    for name in names.values():
        if entrants.find(store, entrants.check_name(name)):
            raise ArenaError(f"the name {name!r} is taken; rename or remove that entrant first")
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
    """A match is found again by its players' names, so one that is named after them follows them."""
    first, is_versus, rest = tournament.name.partition(" v ")
    everyone = entrants.names_by_id(store).values()
    second = max((name for name in everyone if f"{rest} ".startswith(f"{name} ")), key=len, default="")
    name = names.get(first, first) + is_versus + names.get(second, second) + rest[len(second) :]
    return name if tournament.format == "match" and is_versus and not tournaments.find(store, name) else None


def rename_tournament(store: Store, tournament: Tournament, new: str) -> int:
    if tournaments.find(store, new):
        raise ArenaError(f"the name {new!r} is taken by a tournament; rename or remove that one first")
    check_tournaments_idle(store, [tournament.name, new])
    return editing.rename_tournament(store, tournament, new)
