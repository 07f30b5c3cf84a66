"""The entrants that need no registering. Their strength never changes between releases."""

import re
from pathlib import Path

from players.search.settings import MAX_SIMULATIONS, SEARCH_VERSION
from records.entrants import Entrant, EntrantKind
from records.weights import Weights
from referee.errors import ArenaError

BASELINES = ("random", "query", "trial")
YARDSTICKS = ("random", "mcts-100")

STARTER = Entrant(
    "starter",
    EntrantKind.BUILTIN,
    model="42e47ca5ebfd2bf47ebd89b53635ed94af1bf1522c81c4c4008ee631bb9791b4",
    sims=32,
    precision="fp32",
    search=1,
)
"""The last generation of `arena train --minutes 60 --name starter --seed 1`."""
STARTER_WEIGHTS = Weights(
    str(Path(__file__).with_name("starter.safetensors")),
    file_sha256="948c646dfd9f43427963b9f4a6f0849b9c223779e843f06219f4bf4702a0be68",
    parameters=95_988,
)


def original(name: str) -> str:
    """`NAME~2` is a copy of `NAME` with other randomness."""
    return re.sub(r"(?<=.)~[0-9]+$", "", name)


def builtin(name: str) -> Entrant | None:
    if name in BASELINES:
        return Entrant(name, EntrantKind.BUILTIN)
    if name == STARTER.name:
        return STARTER
    if searches := re.fullmatch(r"mcts-([0-9]+)", name):
        if searches[1].startswith("0") or len(searches[1]) > 9 or int(searches[1]) > MAX_SIMULATIONS:
            raise ArenaError(f"{name:.40}: the N of mcts-N is from 1 to {MAX_SIMULATIONS}, with no leading zero")
        return Entrant(name, EntrantKind.BUILTIN, sims=int(searches[1]), search=SEARCH_VERSION)
    return None


def is_reserved(name: str) -> bool:
    return name in (*BASELINES, STARTER.name) or original(name) != name or bool(re.fullmatch(r"mcts-[0-9]+", name))
