"""What games cost, as far as that can be known before they are played."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from arena.execution.schedule import Pairing, work_of
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from players.agents.specs import TURNS_PER_GAME
from records import cpu_times
from records.store import Store

_START_SECONDS = 3.0
"""For starting the referee and the workers."""
_REFEREE_SECONDS = 0.001
"""For refereeing and storing one game."""


def seconds_per_game(store: Store, entrants: ResolvedEntrants) -> dict[str, float]:
    """The CPU time that each entrant takes for its side of a game.

    It is what the entrant has taken in this database; or else what others of its size have; or else a guess.
    """
    measured = {name: TURNS_PER_GAME * ms / 1000 for name, ms in cpu_times.ms_per_turn(store).items()}
    by_size = defaultdict(list)
    for name in measured.keys() & entrants.keys():
        by_size[_size(entrants[name])].append(measured[name])
    return {
        name: measured.get(name) or fmean(by_size.get(_size(entrant)) or [entrant.seconds_per_game])
        for name, entrant in entrants.items()
    }


def _size(entrant: ResolvedEntrant) -> object:
    """A key that is equal for networks that take equally long. Any other entrant's is its name."""
    stored = entrant.entrant
    return (entrant.weights.parameters, stored.sims, stored.precision) if entrant.weights else stored.name


def seconds_to_play(games: Mapping[Pairing, int], costs: Mapping[str, float], cores: int) -> float:
    total = sum(games.values())
    return _START_SECONDS + (work_of(games, costs) + total * _REFEREE_SECONDS) / cores if total else 0.0
