"""From names to the entrants that they stand for."""

import difflib
from collections.abc import Iterable
from typing import Any

from msgspec import json
from msgspec.structs import replace

from arena.errors import UsageError
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from players.agents import builtins
from players.networks.layout import Layout
from records import entrants, games, weights
from records.entrants import Entrant, EntrantKind
from records.store import Store
from referee.errors import ArenaError


def registered(store: Store) -> list[Entrant]:
    """Those that the user made, without built-ins and copies."""
    return [
        e for e in entrants.everyone(store) if e.kind is not EntrantKind.BUILTIN and not builtins.is_reserved(e.name)
    ]


def default_field(store: Store) -> list[str]:
    return [*(e.name for e in registered(store) if e.is_playable and not e.retired), *builtins.YARDSTICKS]


def resolve(store: Store | None, name: str) -> ResolvedEntrant:
    """Without a store, only built-ins are known."""
    base = builtins.original(name)
    try:
        entrant = builtins.builtin(base) or (store and entrants.find(store, base))
    except ArenaError as error:
        raise UsageError(str(error)) from None
    if not entrant:
        known = [e.name for e in registered(store)] if store else []
        close = difflib.get_close_matches(base, [*known, *builtins.BASELINES, "mcts-100", "starter"], 1)
        hint = f"did you mean {close[0]!r}?" if close else "`arena register` adds one and `arena players` lists them"
        raise UsageError(f"no entrant is named {base!r}; {hint}")
    if not entrant.is_playable:
        raise UsageError(f"{base!r} is only a name in stored games; register a model under it to have it play")
    if base != name and entrant.kind in (EntrantKind.REMOTE, EntrantKind.TCP):
        raise UsageError(f"{base!r} is started by somebody else, so there can be no copy of it")
    entrant = replace(entrant, name=entrants.check_name(name))
    if entrant.model is None:
        return ResolvedEntrant(entrant)
    stored = (
        weights.find(store, entrant.model)
        if store and entrant.kind is EntrantKind.NETWORK
        else builtins.STARTER_WEIGHTS
    )
    try:
        assert stored is not None
        stored.read()
    except ArenaError as error:
        raise ArenaError(f"{base}: {error}") from None
    return ResolvedEntrant(entrant, stored)


def resolve_all(store: Store | None, names: Iterable[str]) -> ResolvedEntrants:
    contenders: ResolvedEntrants = {}
    for name in names:
        if name in contenders:
            raise UsageError(
                f"{name!r} is named twice; `{builtins.original(name)}~2` is a copy that it can play against"
            )
        contenders[name] = resolve(store, name)
    return contenders


def enrol(store: Store, contenders: ResolvedEntrants) -> None:
    """Give built-ins and copies a row, so that games can refer to them."""
    with store.transaction():
        for name, contender in contenders.items():
            if entrants.find(store, name) is None:
                entrants.save(store, contender.entrant)


def set_retired(store: Store, names: Iterable[str], retired: bool) -> None:
    known = {entrant.name: entrant for entrant in registered(store)}
    with store.transaction():
        for name in names:
            if name not in known:
                raise UsageError(f"{name!r} is not registered; `arena players` lists those that are")
            entrants.save(store, replace(known[name], retired=retired))


def listing(store: Store) -> list[dict[str, Any]]:
    layouts = {sha256: json.decode(text, type=Layout) for sha256, text in weights.layouts(store).items()}
    played = games.counts_by_entrant(store)
    return [
        {
            "name": entrant.name,
            "generation": entrant.generation,
            "sha256": entrant.model,
            "sims": entrant.sims,
            "precision": entrant.precision,
            "kind": str(entrant.kind),
            "layout": str(layouts[entrant.model]) if entrant.model in layouts else None,
            "games": played[entrant.name],
            "retired": entrant.retired,
        }
        for entrant in registered(store)
        if entrant.name != entrants.UNKNOWN
    ]
