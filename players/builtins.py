"""The entrants that need no registering. Their strength never changes between releases."""

import re
from pathlib import Path

from players.search.settings import MOST_SIMULATIONS, SEARCH_VERSION
from records.entrants import Entrant, Nature
from records.weights import Weights
from referee.errors import ArenaError

BASELINES = ("random", "query", "trial")
YARDSTICKS = ("random", "mcts-100")

STARTER = Entrant(
    "starter",
    Nature.BUILTIN,
    model="1a8938307e5ae9a806dc7493275371ba97c26ae1b0e3b652029b0c97fc07c947",
    sims=32,
    precision="fp32",
    search=1,
)
"""The last generation of `arena train --minutes 60 --name starter --seed 1`."""
STARTER_WEIGHTS = Weights(
    str(Path(__file__).with_name("starter.safetensors")),
    file_sha256="03024537bfc1c601f892e829384b8a1cd85dfd954c270f2e04b3fe4fa3ba1ea2",
    parameters=95_508,
)


def original(name: str) -> str:
    """`NAME~2` is a copy of `NAME` with other randomness."""
    return re.sub(r"(?<=.)~[0-9]+$", "", name)


def builtin(name: str) -> Entrant | None:
    if name in BASELINES:
        return Entrant(name, Nature.BUILTIN)
    if name == STARTER.name:
        return STARTER
    if searches := re.fullmatch(r"mcts-([0-9]+)", name):
        if searches[1].startswith("0") or len(searches[1]) > 9 or int(searches[1]) > MOST_SIMULATIONS:
            raise ArenaError(f"{name:.40}: the N of mcts-N is from 1 to {MOST_SIMULATIONS}, with no leading zero")
        return Entrant(name, Nature.BUILTIN, sims=int(searches[1]), search=SEARCH_VERSION)
    return None


def is_reserved(name: str) -> bool:
    return name in (*BASELINES, STARTER.name) or original(name) != name or bool(re.fullmatch(r"mcts-[0-9]+", name))
