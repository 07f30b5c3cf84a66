"""Self-play: games against itself through the tournament's search, kept as samples."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from players.search.search import Decision, Evaluator, Search, play_forced
from players.search.settings import SearchSettings
from players.training.samples import SAMPLE
from referee import Game, Side, random_setup
from referee.rules.state import STATE, Array

LAMBDA = 0.92
"""A value target is the search's value now, blended with the next decision's target by this much: TD(λ).
The result alone is too noisy a target for the few games that a small machine can play."""


@dataclass(slots=True)
class _GameInProgress:
    """A self-play game, with the state and the search's result at each decision so far."""

    game: Game
    seed: int
    states: bytearray = field(default_factory=bytearray)
    decisions: list[Decision] = field(default_factory=list)


class SelfPlayActor:
    """Plays many games at once. Those unfinished when `play` returns go on with the next network."""

    def __init__(
        self, settings: SearchSettings, evaluator: Evaluator | None, seed: int, width: int, play_setup: bool
    ) -> None:
        self._search: Search[_GameInProgress] = Search(settings, evaluator, width)
        self._random = np.random.default_rng(seed)
        self._width, self._play_setup = width if evaluator else 1, play_setup

    def use(self, evaluator: Evaluator) -> None:
        self._search.use(evaluator)

    def play(self, should_stop: Callable[[], bool], on_game: Callable[[Array], None]) -> None:
        while not should_stop():
            while len(self._search) < self._width:
                seed = int(self._random.integers(2**62))
                setup = random_setup(seed)
                self._advance(
                    _GameInProgress(Game(setup.tiles, b"" if self._play_setup else setup.history), seed), on_game
                )
            for playing, decision in self._search.step():
                playing.states += playing.game.state().tobytes()
                playing.decisions.append(decision)
                playing.game.play(decision.action)
                self._advance(playing, on_game)

    def _advance(self, playing: _GameInProgress, on_game: Callable[[Array], None]) -> None:
        play_forced(playing.game, self._search.settings)
        if playing.game.is_over:
            on_game(_samples(playing))
        else:
            self._search.add(playing, playing.game, playing.seed)


def _samples(playing: _GameInProgress) -> Array:
    samples = np.zeros(len(playing.decisions), SAMPLE)
    samples["state"] = states = np.frombuffer(playing.states, STATE)
    signs = 1 - 2 * states["mover"]
    samples["policy"] = [decision.policy for decision in playing.decisions]
    samples["territory"] = signs[:, None] * np.sign(playing.game.state()["markers"])
    for_doctor = {Side.DOCTOR: 1.0, Side.PLAGUE: -1.0, None: 0.0}[playing.game.winner]
    targets = []
    for decision, sign in zip(reversed(playing.decisions), reversed(signs.tolist()), strict=True):
        for_doctor = LAMBDA * for_doctor + (1 - LAMBDA) * decision.value * sign
        targets.append(for_doctor * sign)
    samples["value"] = targets[::-1]
    return samples
