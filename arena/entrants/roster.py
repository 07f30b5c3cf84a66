"""Looking up entrants (rated players) by name.

A name can refer to a registered entrant, a built-in player, or a *variant* of either. The variant `NAME~2` is a copy
that lets `NAME` play against itself, and `NAME@SIMS` is the same network with another number of search simulations.
"""

import re
from collections.abc import Collection, Iterable
from itertools import pairwise

from msgspec.structs import replace

from arena.base.errors import UsageError
from arena.base.text import near_spelling
from arena.entrants.checkpoint_copies import path_to_pass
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
    """Return the entrants that the user registered or imported, without built-ins or variants such as `NAME~2`."""
    return list(filter(_is_registered, entrants.everyone(store)))


def registered_with(store: Store, sha256: str | None) -> list[Entrant]:
    """Return the registered entrants whose model has this hash."""
    return list(filter(_is_registered, entrants.with_model(store, sha256)))


def _is_registered(entrant: Entrant) -> bool:
    is_variant = entrant.derived or builtins.original(entrant.name) != entrant.name
    return entrant.kind is not EntrantKind.BUILTIN and not is_variant


def active_hosted(store: Store) -> list[str]:
    """Return the names of the registered entrants that run in the arena's own worker processes, except retired ones."""
    return [entrant.name for entrant in registered(store) if kind_of(entrant).is_hosted and not entrant.retired]


def active_opponents(store: Store, targets: Collection[str]) -> list[str]:
    """Return the names of the entrants that the arena may pick automatically as opponents for `targets`.

    They are the registered networks and other entrants that run in the arena's own worker processes, except retired
    ones. If a target is an outside program playing with a checkpoint, the same program's other checkpoints are included
    too.
    """
    programs = [entrant for entrant in registered(store) if entrant.checkpoint]
    commands = [entrant.command for entrant in programs if entrant.name in targets]
    return [*active_hosted(store), *(each.name for each in programs if each.command in commands and not each.retired)]


def predecessors(store: Store) -> dict[str, str]:
    """Return the name of each network's predecessor, keyed by the network's name.

    The predecessor is the entrant that the network was trained from. If that is unknown, it is the previous registered
    network in order of generation.
    """
    networks = [entrant for entrant in registered(store) if entrant.kind is EntrantKind.NETWORK]
    networks.sort(key=lambda entrant: (entrant.generation is None, entrant.generation))
    by_order = {entrant.name: before.name for before, entrant in pairwise(networks)}
    return by_order | {name: each.parent for name, each in lineages(store).items() if each.parent}


def is_builtin_here(store: Store, name: str) -> bool:
    """Return whether a built-in player's name refers to that built-in player in this database.

    It does not if the user registered an entrant under that name, and a later release of the arena added a built-in
    player with the same name.
    """
    stored = entrants.find(store, name)
    return stored is None or stored.kind is EntrantKind.BUILTIN


def variants_of(store: Store, name: str) -> list[Entrant]:
    """Return the entrant with this name and its stored variants, such as `NAME~2` and `NAME@SIMS`.

    A variant is stored only once it has been entered for a game.
    """
    pattern = re.compile(re.escape(name) + r"(@[0-9]+)*(~[0-9]+)?")
    # A separately registered entrant may have a name of this form, and is not a variant. An imported entrant with
    # such a name and the same model is one.
    model = base.model if (base := entrants.find(store, name)) else None
    own_names = {e.name for e in registered(store) if kind_of(e).is_playable or not model or e.model != model}
    own_names -= {name, builtins.original(name)}
    return [
        e for e in entrants.everyone(store) if pattern.fullmatch(e.name) and builtins.original(e.name) not in own_names
    ]


def set_generation(store: Store, name: str, generation: int | None) -> None:
    """Set the generation number of an entrant and of its variants (`NAME~2`, `NAME@SIMS`)."""
    for variant in variants_of(store, name):
        entrants.save(store, replace(variant, generation=generation))


def resolve(store: Store | None, name: str) -> ResolvedEntrant:
    """Return the named entrant, ready to play.

    Args:
        store: The database, or None to look among the built-ins only.
        name: The name of an entrant, a built-in or a variant (`NAME~2`, `NAME@SIMS`).

    Raises:
        UntrustedCode: If playing the entrant would run stored code that this user has not registered or trusted.
        ArenaError: If there is no such entrant, or its weights are missing or altered.
    """
    return resolve_all(store, [name])[name]


def look_up(store: Store | None, name: str) -> ResolvedEntrant:
    """Return the named entrant like `resolve`, but without checking that its stored code is trusted.

    The caller must neither load nor start the entrant.
    """
    return _with_code(store, name)[0]


def _with_code(store: Store | None, name: str) -> tuple[ResolvedEntrant, list[StoredCode]]:
    """Return the named entrant, and the stored code that playing it would run."""
    base = builtins.original(name)
    entrant, agent = _find(store, base)
    kind = kind_of(entrant)
    if not kind.is_playable:
        raise UsageError(
            f"{base!r} is only a name in stored games, so it cannot play; register a model with that name first"
        )
    if base != name and kind.joins_itself:
        raise UsageError(
            f"{base!r} is not started by the arena, so there can be no copy of it such as {name!r}; "
            "register a second player instead"
        )
    if base != name:
        entrant = entrant.variant(entrants.check_name(name).removeprefix(base))
    try:
        checkpoint = path_to_pass(store, entrant.checkpoint) if store and entrant.checkpoint else None
        resolved = kind(entrant, agent, checkpoint=checkpoint)
        return resolved, code_of(resolved)
    except ArenaError as error:
        raise ArenaError(f"{base}: {error}") from None


def is_known(store: Store, name: str) -> bool:
    """Return whether the name refers to an entrant that can play, without checking that its stored code is trusted."""
    try:
        look_up(store, name)
    except ArenaError:
        return False
    return True


def _find(store: Store | None, name: str) -> tuple[Entrant, AgentSpec | None]:
    """Return the named entrant and, if it runs in the arena's own workers, the specification for building its agent.

    A stored entrant takes precedence over a built-in, so it keeps its name if a later release adds a built-in of that
    name.
    """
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
    # Imported games under this name belong to the built-in or `NAME@SIMS` only if their model and settings match.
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
    """Return the name in this database of the entrant with this identity (permanent ID), or None if there is none.

    Built-in players, and variants of stored entrants such as `NAME~2`, are found even if they are not stored
    themselves.
    """
    original, ending = split_variant(identity)
    if builtins.is_builtin_name(original):
        return identity
    return next((each.name + ending for each in entrants.everyone(store) if original in each.identities), None)


def _side_of(store: Store, whole: str, identity: str) -> OneSideSpec:
    """Return the specification of the agent that plays Doctor or Plague for the combined entrant named `whole`.

    `identity` is the permanent ID of the entrant that plays that side.
    """
    name = name_with_identity(store, identity)
    agent = _find(store, name)[1] if name else None
    if not isinstance(agent, OneSideSpec):
        raise ArenaError(
            f"{whole!r} cannot play, as {name or 'one of its sides'} has no weights in this database; "
            "register that network"
        )
    return agent


def _at_other_sims(store: Store | None, name: str) -> tuple[Entrant, AgentSpec] | None:
    """Return the entrant and agent specification for a name of the form `NAME@SIMS`, or None for any other name."""
    base, sims = builtins.split_sims(name)
    if sims is None:
        if re.fullmatch(r".+@[0-9]+", name):
            raise ArenaError(
                f"{name:.60}: in NAME@SIMS, SIMS must be from 0 to {MAX_SIMULATIONS}, with no leading zero"
            )
        return None
    network, agent = _find(store, base)
    if not (agent and agent.network_weights and (searching := agent.with_sims(sims))):
        raise ArenaError(
            f"{name!r} sets a number of simulations, but {base!r} is not a network; leave out the @ and the number"
        )
    return replace(network.variant(f"@{sims}"), sims=sims, retired=False, derived=True), searching


def resolve_all(store: Store | None, names: Iterable[str]) -> ResolvedEntrants:
    """Return several entrants ready to play, keyed by name.

    Args:
        store: The database, or None to look among the built-ins only.
        names: The names of entrants, built-ins or variants (`NAME~2`, `NAME@SIMS`).

    Raises:
        UntrustedCode: If any of them would run stored code that is not trusted. The one error lists all such code.
        ArenaError: If a name is repeated or unknown, or an entrant's weights are missing or altered.
    """
    resolved: ResolvedEntrants = {}
    code: dict[str, list[StoredCode]] = {}
    for name in names:
        if name in resolved:
            raise UsageError(
                f"{name!r} is named twice; to play it against itself, name its copy `{builtins.original(name)}~2`"
            )
        resolved[name], code[name] = _with_code(store, name)
    if store:
        store.consent.require(code)
    return resolved


def enrol(store: Store, resolved: ResolvedEntrants) -> None:
    """Store any of these entrants that has no database row yet, so that its games can be stored.

    Built-in players, variants such as `NAME~2`, and people get their rows in this way. The caller must already hold the
    lock that keeps the entrants from being renamed or removed.

    Raises:
        ArenaError: If an entrant has been renamed or removed since it was resolved.
    """
    with store.transaction():
        check_current(store, resolved)
        for name, each in resolved.items():
            if entrants.find(store, name) is None:
                entrants.save(store, each.entrant)


def check_current(store: Store, resolved: ResolvedEntrants) -> None:
    """Raise `ArenaError` if any of these entrants has been renamed or removed since it was resolved."""
    for name, each in resolved.items():
        if not is_current(store, each):
            raise ArenaError(f"{name!r} has just been renamed or removed; {command('players')} lists the entrants")


def is_current(store: Store, resolved: ResolvedEntrant) -> bool:
    """Return whether a resolved entrant's name still refers to the same player in the database."""
    if not resolved.is_playable:
        stored = entrants.find(store, resolved.name)
        return stored is None or not kind_of(stored).is_playable
    try:
        now, _ = _find(store, builtins.original(resolved.name))
    except ArenaError:
        return False
    return builtins.original(resolved.entrant.identity) in now.identities


def set_retired(store: Store, names: Iterable[str], retired: bool) -> None:
    """Retire entrants, or bring them back. A retired entrant keeps its games, and plays only when named explicitly.

    Raises:
        UsageError: If a name is not registered.
    """
    with store.transaction():
        known = {entrant.name: entrant for entrant in registered(store)}
        for name in names:
            if name not in known:
                raise UsageError(f"{name!r} is not registered; {command('players')} lists those that are")
            entrants.save(store, replace(known[name], retired=retired))
