"""What `players` says of each entrant."""

from dataclasses import dataclass

from msgspec import json

from arena.base.results import Result
from arena.entrants.roster import registered
from players.networks.layout import Layout
from records.db import cpu_times, entrants, games, weights
from records.db.database import Store
from records.db.lineage import lineages


@dataclass(frozen=True)
class PlayerInfo(Result):
    """A registered entrant, as `players` lists it. What its kind does not have is None."""

    name: str
    generation: int | None
    sha256: str | None
    sims: int | None
    precision: str | None
    kind: str
    layout: str | None
    games: int
    retired: bool
    cpu_ms_per_turn: float | None
    """The mean over all its games that the arena has hosted."""
    note: str | None
    tags: list[str]
    run: str | None
    step: int | None
    parent: str | None
    """The entrant that it was trained from."""
    parent_is_guess: bool
    """Whether only their counts and the likeness of their weights say so."""
    attributes: dict[str, bool | int | float | str]
    """Named values from its path, from beside its weights, or from `edit`."""
    tuning: str | None
    """The constants of its search that are not the usual ones."""
    puzzles: float | None
    """The share of the shipped puzzles that it solved, if `puzzles run` has tried it."""


def list_players(store: Store, with_builtins: bool = False, only: str | None = None) -> list[PlayerInfo]:
    layouts = {sha256: json.decode(text, type=Layout) for sha256, text in weights.layouts(store).items()}
    played = {only: games.count(store, games.Filter(players=(only,)))} if only else games.counts_by_entrant(store)
    costs = cpu_times.ms_per_turn(store)
    lineage, puzzles = lineages(store), entrants.puzzle_shares(store)
    return [
        PlayerInfo(
            name=entrant.name,
            generation=entrant.generation,
            sha256=entrant.model,
            sims=entrant.sims,
            precision=entrant.precision,
            kind=str(entrant.kind),
            layout=str(layouts[entrant.model]) if entrant.model in layouts else None,
            games=played[entrant.name],
            retired=entrant.retired,
            cpu_ms_per_turn=costs.get(entrant.name),
            note=entrant.note,
            tags=list(entrant.tags or ()),
            run=lineage[entrant.name].run if entrant.name in lineage else None,
            step=entrant.step,
            parent=lineage[entrant.name].parent if entrant.name in lineage else None,
            parent_is_guess=entrant.parent_is_guess,
            attributes=entrant.attributes or {},
            tuning=entrant.tuning,
            puzzles=puzzles.get(entrant.name),
        )
        for entrant in (entrants.everyone(store) if with_builtins else registered(store))
        if entrant.name != entrants.UNKNOWN and only in (None, entrant.name)
    ]
