"""A generated league of the size of real work: 313 entrants, of which 312 are in twelve runs."""

import random
from itertools import pairwise
from pathlib import Path

from arena import Arena
from referee import Reason, Side
from referee.types import Outcome
from tests.support import sgf_of, start_of

RUNS, GENERATIONS = [f"run{letter}" for letter in "ABCDEFGHIJKL"], 26


def import_large_league(regression=None):
    """Import two games of each checkpoint against the one before it, and two against `zero`, won by a known Elo.

    The checkpoint that `regression` names is 500 Elo weaker, and plays enough games against its parent to show it.
    """
    chance, elo, pairings = random.Random(0), {"zero": 0}, []
    for number, run in enumerate(RUNS):
        names = [f"{run}-gen-{generation:03}" for generation in range(GENERATIONS)]
        elo |= {name: (10 + number) * generation for generation, name in enumerate(names)}
        pairings += [*pairwise(names), *((name, "zero") for name in names)]
    if regression:
        elo[regression] -= 500
        pairings += 40 * [next(pairing for pairing in pairings if pairing[1] == regression)]
    games = []
    for number, pairing in enumerate(pairings):
        for doctor, plague in (pairing, pairing[::-1]):
            doctor_wins = chance.random() < 1 / (1 + 10 ** ((elo[plague] - elo[doctor]) / 400))
            outcome = Outcome(Reason.RESIGNATION, Side.DOCTOR if doctor_wins else Side.PLAGUE)
            games.append(sgf_of(start_of(number), doctor, plague, outcome=outcome))
    Path("large.sgf").write_text("".join(games))
    Arena().import_games("large.sgf")
    for run in RUNS:
        Arena().edit(f"{run}-gen-*", run=run)
    for generation in range(GENERATIONS):
        Arena().edit(f"*-gen-{generation:03}", generation=generation)
