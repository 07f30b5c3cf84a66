"""The list of entrants (rated players) that the command `arena players` shows."""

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
    """One entrant, as listed by `arena players`. Fields that do not apply to its kind are None.

    Attributes:
        name: The entrant's name.
        generation: The generation number within its training run.
        sha256: The hash that identifies its model, or its program's checkpoint.
        sims: The number of search simulations per decision.
        precision: The numeric precision of its network: `fp32`, `bf16` or `int8`.
        kind: The kind of entrant, such as `network`, `builtin`, `command` or `remote`.
        layout: A short description of its network's architecture.
        games: The number of stored games that it has played.
        retired: Whether it is retired. A retired entrant keeps its games, and plays only when named explicitly.
        cpu_ms_per_turn: The milliseconds per turn, estimated from all its timed games.
        wall_clock: Whether that time is wall-clock time, as for a program, and not CPU time.
        note: The user's note about it.
        tags: The tags that the user gave it.
        run: The name of its training run.
        step: The training step within its generation.
        parent: The name of the entrant that it was trained from.
        parent_is_guess: Whether `parent` was guessed from generation or step numbers and from similar weights.
        attributes: Named values read from its checkpoint's path, saved beside its weights, or set with `arena edit`.
        tuning: The search constants that differ from the defaults, such as `exploration:1.5 temperature:0.5`.
        puzzles: The fraction of the bundled puzzles that it solved, or None if `arena puzzles run` has not tested it.
    """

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
    wall_clock: bool
    note: str | None
    tags: list[str]
    run: str | None
    step: int | None
    parent: str | None
    parent_is_guess: bool
    attributes: dict[str, bool | int | float | str]
    tuning: str | None
    puzzles: float | None


def list_players(store: Store, with_builtins: bool = False, only: str | None = None) -> list[PlayerInfo]:
    """Return a description of each registered entrant.

    Args:
        store: The database.
        with_builtins: Whether to include stored built-ins and variants (`NAME~2`, `NAME@SIMS`) as well.
        only: If given, list only the entrant with this name.
    """
    layouts = {sha256: json.decode(text, type=Layout) for sha256, text in weights.layouts(store).items()}
    played = {only: games.count(store, games.Filter(players=(only,)))} if only else games.counts_by_entrant(store)
    costs = cpu_times.ms_per_turn(store)
    lineage, puzzles = lineages(store), entrants.puzzle_shares(store)
    return [
        PlayerInfo(
            name=entrant.name,
            generation=entrant.generation,
            sha256=entrant.sha256,
            sims=entrant.sims,
            precision=entrant.precision,
            kind=str(entrant.kind),
            layout=str(layouts[entrant.model]) if entrant.model in layouts else None,
            games=played[entrant.name],
            retired=entrant.retired,
            cpu_ms_per_turn=costs.get(entrant.name),
            wall_clock=cpu_times.is_wall_clock(entrant),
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
