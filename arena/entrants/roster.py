"""From names to the entrants that they stand for."""

import re
from collections.abc import Iterable
from itertools import pairwise

from msgspec.structs import replace

from arena.base.errors import UsageError
from arena.base.text import near_spelling
from arena.entrants.kinds import kind_of
from arena.entrants.stored_code import code_of
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from players.agents import builtins
from players.agents.specs import AgentSpec, OneSideSpec, SidesSpec
from players.search.settings import MAX_SIMULATIONS
from records.db import entrants, weights
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.db.lineage import lineages
from records.transfer.identities import split_variant
from records.trust import StoredCode
from referee.support.errors import ArenaError
from referee.support.suggestions import command


def registered(store: Store) -> list[Entrant]:
    """The entrants that the user made or imported, without built-ins, copies and `NAME@SIMS`."""
    return list(filter(_is_registered, entrants.everyone(store)))


def registered_with(store: Store, sha256: str | None) -> list[Entrant]:
    """Those of `registered` that have this model."""
    return list(filter(_is_registered, entrants.with_model(store, sha256)))


def _is_registered(entrant: Entrant) -> bool:
    is_variant = entrant.derived or builtins.original(entrant.name) != entrant.name
    return entrant.kind is not EntrantKind.BUILTIN and not is_variant


def active_hosted(store: Store) -> list[str]:
    """The registered entrants that our own workers play for, and that are not retired."""
    return [entrant.name for entrant in registered(store) if kind_of(entrant).is_hosted and not entrant.retired]


def predecessors(store: Store) -> dict[str, str]:
    """For each network, the one that it was trained from, or else the one of the generation before it."""
    networks = [entrant for entrant in registered(store) if entrant.kind is EntrantKind.NETWORK]
    networks.sort(key=lambda entrant: (entrant.generation is None, entrant.generation))
    by_order = {entrant.name: before.name for before, entrant in pairwise(networks)}
    return by_order | {name: each.parent for name, each in lineages(store).items() if each.parent}


def is_builtin_here(store: Store, name: str) -> bool:
    """Whether a built-in's name stands for it. An entrant that an earlier release stored may have that name."""
    stored = entrants.find(store, name)
    return stored is None or stored.kind is EntrantKind.BUILTIN


def variants_of(store: Store, name: str) -> list[Entrant]:
    """The entrant of this name, with its copies `NAME~2` and its `NAME@SIMS` that have played."""
    pattern = re.compile(re.escape(name) + r"(@[0-9]+)*(~[0-9]+)?")
    # A user may have registered such a name for something else. An imported one of this model is a variant.
    model = base.model if (base := entrants.find(store, name)) else None
    own_names = {e.name for e in registered(store) if kind_of(e).is_playable or not model or e.model != model}
    own_names -= {name, builtins.original(name)}
    return [
        e for e in entrants.everyone(store) if pattern.fullmatch(e.name) and builtins.original(e.name) not in own_names
    ]


def set_generation(store: Store, name: str, generation: int | None) -> None:
    for variant in variants_of(store, name):
        entrants.save(store, replace(variant, generation=generation))


def resolve(store: Store | None, name: str) -> ResolvedEntrant:
    """Return the entrant of this name, ready to play. Without a store, only built-ins are known.

    Raises:
        UntrustedCode: If playing it would run stored code that this user has not registered or trusted.
        ArenaError: If there is no such entrant, or its weights are missing or altered.
    """
    return resolve_all(store, [name])[name]


def look_up(store: Store | None, name: str) -> ResolvedEntrant:
    """As `resolve`, but for a caller that neither loads nor starts the entrant, and so needs no trust."""
    return _with_code(store, name)[0]


def _with_code(store: Store | None, name: str) -> tuple[ResolvedEntrant, list[StoredCode]]:
    base = builtins.original(name)
    entrant, agent = _find(store, base)
    kind = kind_of(entrant)
    if not kind.is_playable:
        raise UsageError(f"{base!r} is only a name in stored games; register a model under it to have it play")
    if base != name and kind.joins_itself:
        raise UsageError(f"{base!r} is started by somebody else, so there can be no copy of it")
    if base != name:
        entrant = entrant.variant(entrants.check_name(name).removeprefix(base))
    resolved = kind(entrant, agent)
    try:
        return resolved, code_of(resolved)
    except ArenaError as error:
        raise ArenaError(f"{base}: {error}") from None


def is_known(store: Store, name: str) -> bool:
    """Whether it can play now, once it is trusted."""
    try:
        look_up(store, name)
    except ArenaError:
        return False
    return True


def _find(store: Store | None, name: str) -> tuple[Entrant, AgentSpec | None]:
    """A stored entrant comes first, so it keeps its name when a later release gives that name to a built-in."""
    stored = entrants.find(store, name) if store else None
    if store and stored and stored.kind is not EntrantKind.BUILTIN and kind_of(stored).is_playable:
        if stored.sides:
            return stored, SidesSpec(*(_side_of(store, name, identity) for identity in stored.sides))
        file = weights.find(store, stored.model) if stored.model else None
        return stored, builtins.network_spec(stored, file) if file else None
    try:
        found = builtins.builtin(name) or _at_other_sims(store, name)
    except ArenaError as error:
        if stored is None:
            raise UsageError(str(error)) from None
        found = None
    # Imported games under this name are the same player's only if they say so.
    if found and (stored is None or kind_of(stored).is_playable or stored.strength == found[0].strength):
        return found
    if stored:
        return stored, None
    known = [entrant.name for entrant in registered(store)] if store else []
    if close := near_spelling(name, [*known, *builtins.EXAMPLES]):
        raise UsageError(f"no entrant is named {name!r}; did you mean {close!r}?")
    raise UsageError(
        f"no entrant is named {name!r}; {command('register')} adds one and {command('players')} lists them"
    )


def name_with_identity(store: Store, identity: str) -> str | None:
    """What the entrant of this identity is called here. A built-in, or a `NAME@SIMS`, needs no row."""
    original, ending = split_variant(identity)
    if builtins.is_builtin_name(original):
        return identity
    return next((each.name + ending for each in entrants.everyone(store) if original in each.identities), None)


def _side_of(store: Store, whole: str, identity: str) -> OneSideSpec:
    name = name_with_identity(store, identity)
    agent = _find(store, name)[1] if name else None
    if not isinstance(agent, OneSideSpec):
        raise ArenaError(f"{whole!r} cannot play, as {name or 'one of its sides'} has no weights here; register it")
    return agent


def _at_other_sims(store: Store | None, name: str) -> tuple[Entrant, AgentSpec] | None:
    base, sims = builtins.split_sims(name)
    if sims is None:
        if re.fullmatch(r".+@[0-9]+", name):
            raise ArenaError(f"{name:.60}: the SIMS of NAME@SIMS is from 0 to {MAX_SIMULATIONS}, with no leading zero")
        return None
    network, agent = _find(store, base)
    if not (agent and agent.network_weights and (searching := agent.with_sims(sims))):
        raise ArenaError(f"{name!r} asks for other simulations, but {base!r} is not a network")
    return replace(network.variant(f"@{sims}"), sims=sims, retired=False, derived=True), searching


def resolve_all(store: Store | None, names: Iterable[str]) -> ResolvedEntrants:
    """Resolve several entrants, as `resolve` does. A refusal shows the untrusted code of them all."""
    resolved: ResolvedEntrants = {}
    code: dict[str, list[StoredCode]] = {}
    for name in names:
        if name in resolved:
            raise UsageError(
                f"{name!r} is named twice; `{builtins.original(name)}~2` is a copy that it can play against"
            )
        resolved[name], code[name] = _with_code(store, name)
    if store:
        store.consent.require(code)
    return resolved


def enrol(store: Store, resolved: ResolvedEntrants) -> None:
    """Make sure that games can be stored under these names, by giving built-ins, copies and people a row.

    Raises if a name has come to stand for somebody else since it was resolved. Call it only once the lock is held
    that keeps them from being renamed or removed.
    """
    with store.transaction():
        for name, each in resolved.items():
            if not is_current(store, each):
                raise ArenaError(f"{name!r} has just been renamed or removed; {command('players')} lists who is here")
            if entrants.find(store, name) is None:
                entrants.save(store, each.entrant)


def is_current(store: Store, resolved: ResolvedEntrant) -> bool:
    """Whether its name still stands for it."""
    if not resolved.is_playable:
        stored = entrants.find(store, resolved.name)
        return stored is None or not kind_of(stored).is_playable
    try:
        now, _ = _find(store, builtins.original(resolved.name))
    except ArenaError:
        return False
    return builtins.original(resolved.entrant.identity) in now.identities


def set_retired(store: Store, names: Iterable[str], retired: bool) -> None:
    with store.transaction():
        known = {entrant.name: entrant for entrant in registered(store)}
        for name in names:
            if name not in known:
                raise UsageError(f"{name!r} is not registered; {command('players')} lists those that are")
            entrants.save(store, replace(known[name], retired=retired))
