"""The built-in entrants: players, such as `random` and `mcts-N`, that need no registration.

Their strength never changes between releases.
"""

import re
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from players.agents.specs import (
    MAX_THOUSANDS_OF_NODES,
    AgentSpec,
    AlphaBetaSpec,
    BaselineSpec,
    NetworkSpec,
    PlayoutSpec,
)
from players.search.settings import MAX_SIMULATIONS
from records.db.entrants import Entrant, EntrantKind
from records.db.weights import Weights
from referee.support.errors import ArenaError

BASELINES = ("random", "query", "trial")
YARDSTICKS = ("random", "mcts-100")
"""The built-in players that join any tournament for which the user names no entrants.

As fixed opponents, they put networks of all generations on one Elo scale.
"""
EXAMPLES = (*BASELINES, "mcts-100", "alphabeta-10", "starter", "expert")
"""One name for each kind of built-in, used to suggest a correction for a misspelt name."""

STARTER = Entrant(
    "starter",
    EntrantKind.BUILTIN,
    model="42e47ca5ebfd2bf47ebd89b53635ed94af1bf1522c81c4c4008ee631bb9791b4",
    sims=32,
    precision="fp32",
    search=1,
    identity="starter",
)
"""The built-in network: the last generation of `arena train --minutes 60 --name starter --seed 1` in release 1."""
STARTER_WEIGHTS = Weights(
    str(Path(__file__).with_name("starter.safetensors")),
    file_sha256="948c646dfd9f43427963b9f4a6f0849b9c223779e843f06219f4bf4702a0be68",
    parameters=95_988,
    layout='{"blocks":4,"channels":32,"encoding":"planes-1"}',
)
EXPERT = Entrant("expert", EntrantKind.BUILTIN, sims=200, search=1, identity="expert")
"""The built-in `expert`. As for `alphabeta-N`, `sims` is the search budget in thousands of positions per turn."""


class Builtin(NamedTuple):
    """A built-in player: its database row, and the description from which a worker builds the agent that
    plays for it.
    """

    entrant: Entrant
    agent: AgentSpec


def original(name: str) -> str:
    """Strip a copy suffix such as `~2` from a name. `NAME~2` is the entrant `NAME` playing with different seeds."""
    return re.sub(r"(?<=.)~[0-9]+$", "", name)


def split_sims(name: str) -> tuple[str, int | None]:
    """Split a name of the form `NAME@SIMS` into the network's name and its simulation count.

    Returns `(name, None)` if the name has no such suffix, or if the count exceeds `MAX_SIMULATIONS`.
    """
    found = re.fullmatch(r"(.+)@(0|[1-9][0-9]{0,5})", name)
    return (found[1], int(found[2])) if found and int(found[2]) <= MAX_SIMULATIONS else (name, None)


def builtin(name: str) -> Builtin | None:
    """Return the built-in entrant with this name, or None if there is none.

    Raises:
        ArenaError: If the name is `mcts-N` or `alphabeta-N` with an invalid N.
    """
    if name in BASELINES:
        return Builtin(Entrant(name, EntrantKind.BUILTIN, identity=name), BaselineSpec(name))
    if name == STARTER.name:
        return Builtin(STARTER, network_spec(STARTER, STARTER_WEIGHTS))
    if name == EXPERT.name:
        return Builtin(EXPERT, AlphaBetaSpec(1000 * (EXPERT.sims or 0), is_expert=True))
    base, sims = split_sims(name)
    if base == STARTER.name and sims is not None:
        entrant = replace(STARTER.variant(f"@{sims}"), sims=sims)
        return Builtin(entrant, network_spec(entrant, STARTER_WEIGHTS))
    if sims := _budget_in(name, "mcts", MAX_SIMULATIONS):
        return Builtin(_search_entrant(name, sims), PlayoutSpec(sims, version=1))
    if thousands := _budget_in(name, "alphabeta", MAX_THOUSANDS_OF_NODES):
        return Builtin(_search_entrant(name, thousands), AlphaBetaSpec(1000 * thousands))
    return None


def network_spec(entrant: Entrant, weights: Weights) -> NetworkSpec:
    """Return the description from which a worker builds a network's agent, given the entrant's row and its weights."""
    assert entrant.sims is not None and entrant.search is not None and entrant.precision is not None
    return NetworkSpec(entrant.sims, entrant.search, weights, entrant.precision, entrant.calibration, entrant.tuning)


def is_builtin_name(name: str) -> bool:
    """Return whether a name has the form of a built-in's name, even if the number in it is out of range."""
    return name in EXAMPLES or re.fullmatch(r"(mcts-|alphabeta-|starter@)[0-9]+", name) is not None


def is_reserved(name: str) -> bool:
    """Return whether users may not choose this name: it looks like a built-in's, or has a copy suffix such as `~2`."""
    return is_builtin_name(name) or original(name) != name


def _search_entrant(name: str, budget: int) -> Entrant:
    return Entrant(name, EntrantKind.BUILTIN, sims=budget, search=1, identity=name)


def _budget_in(name: str, family: str, most: int) -> int | None:
    """Return N if `name` is `{family}-N`, or else None. Raise `ArenaError` if N is not a plain number from
    1 to `most`.
    """
    found = re.fullmatch(rf"{family}-([0-9]+)", name)
    if found and (found[1].startswith("0") or len(found[1]) > 9 or int(found[1]) > most):
        raise ArenaError(f"{name:.40}: N in {family}-N must be from 1 to {most}, with no leading zero")
    return int(found[1]) if found else None
