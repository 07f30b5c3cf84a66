"""Giving an entrant or a tournament another name, everywhere that the name is written."""

import json
from dataclasses import dataclass, replace

from arena.entrants import roster
from arena.entrants.in_use import check_entrants_idle, check_tournaments_idle
from arena.results import Result
from records import entrants, runs, tournaments
from records.sgf.writer import with_names
from records.store import Store
from records.tournaments import Tournament
from referee.errors import ArenaError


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
    ids = ", ".join(str(entrants.id_of(store, name)) for name in names)
    store.db.conn.executemany("UPDATE entrants SET name = ? WHERE name = ?", zip(names.values(), names, strict=True))
    count = _rewrite_records(store, f"doctor IN ({ids}) OR plague IN ({ids})", with_event=False)
    for run in runs.every_run(store):
        if (init := run.settings.get("init")) in names:
            settings = json.dumps(run.settings | {"init": names[init]})
            store.execute("UPDATE runs SET settings = ? WHERE name = ?", [settings, run.name])
    also = {name: renamed for name, renamed in names.items() if name != old}
    for tournament in tournaments.every_tournament(store):
        match_name = _renamed_match(store, tournament, names)
        if tournament.plan:
            tournaments.save(store, tournament := replace(tournament, plan=tournament.plan.renamed(names)))
        if match_name:
            rename_tournament(store, tournament, match_name)
            also[tournament.name] = match_name
    return Renaming("entrant", old, new, count, also)


def _renamed_match(store: Store, tournament: Tournament, names: dict[str, str]) -> str | None:
    """A match is found again by its players' names, so one that is named after them follows them."""
    first, is_versus, rest = tournament.name.partition(" v ")
    second = max((name for name in names if f"{rest} ".startswith(f"{name} ")), key=len, default="")
    name = names.get(first, first) + is_versus + names.get(second, "") + rest[len(second) :]
    return name if tournament.is_match and is_versus and not tournaments.find(store, name) else None


def rename_tournament(store: Store, tournament: Tournament, new: str) -> int:
    if tournaments.find(store, new):
        raise ArenaError(f"the name {new!r} is taken by a tournament; rename or remove that one first")
    check_tournaments_idle(store, [tournament.name, new])
    store.execute("UPDATE tournaments SET name = ? WHERE name = ?", [new, tournament.name])
    tournaments.save(store, replace(tournament, name=new, former_names=(*tournament.former_names, tournament.name)))
    return _rewrite_records(store, f"tournament = {tournaments.id_of(store, new)}", with_event=True)


def _rewrite_records(store: Store, condition: str, with_event: bool) -> int:
    """Put today's names into the SGFs of these games, and return their number."""

    def renamed(sgf: str, doctor: str, plague: str, event: str) -> str:
        return with_names(sgf, {"EV": event} if with_event else {"PW": doctor, "PB": plague})

    store.db.conn.create_function("renamed", 4, renamed)
    return store.execute(
        "UPDATE sgfs SET sgf = (SELECT renamed(sgfs.sgf, d.name, p.name, t.name) FROM games"
        " JOIN entrants d ON d.id = doctor JOIN entrants p ON p.id = plague JOIN tournaments t ON t.id = tournament"
        f" WHERE games.id = sgfs.game) WHERE game IN (SELECT id FROM games WHERE {condition})"
    ).rowcount
