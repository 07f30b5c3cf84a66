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
    model="70eef18f7a7a9e9f042ef06d3f289557f3431ac21e8d370e9500276aed8d2978",
    sims=32,
    precision="fp32",
    search=1,
)
"""The last generation of `arena train --minutes 60 --name starter --seed 1`."""
STARTER_WEIGHTS = Weights(
    str(Path(__file__).with_name("starter.safetensors")),
    file_sha256="6552ed68851e46aa36a17d7d0998a20227024bb7b184a28c1b23ae366557e17d",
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
