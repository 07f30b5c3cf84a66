"""Self-play for `arena selfplay`, by any agent that searches. Each game depends only on the seed and its own number."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import msgspec

from players.agents.specs import Spec
from players.inference.service import InferenceService
from players.learning.data.rows import Rows, rows_of
from players.learning.data.samples import PlayedGame
from players.learning.selfplay.driver import Actor, one_at_a_time
from players.learning.selfplay.openings import numbered_start
from players.learning.selfplay.search_games import SelfPlayActor
from players.learning.selfplay.teacher import Teacher
from players.networks.layout import INPUTS_WITH_TACTICS, Inputs
from referee import Game

_RANDOM_ACTION_SHARE = 0.02
"""The fraction of alpha-beta's actions that are random. It is lower than in `train`, to keep outcomes informative."""

NumberedRows = tuple[int, Rows]
"""A game's number, and its rows of training data."""


@dataclass(frozen=True, slots=True)
class DataGames:
    """The settings that define an unlimited, numbered sequence of self-play games.

    They can be sent to another machine, so that it plays some of the games.

    Attributes:
        agent: The agent that plays both sides. Its `is_search` must be true.
        seed: The random seed of the whole sequence.
        is_balanced: Whether games start from balanced openings instead of random set-ups.
        inputs: The input encoding to include in the rows.
    """

    agent: Spec
    seed: int
    is_balanced: bool
    inputs: Inputs = "observation"

    @property
    def uses_tactics(self) -> bool:
        """Whether the openings or the input encoding need the numba kernels of `players.tactics`."""
        return self.is_balanced or self.inputs == INPUTS_WITH_TACTICS

    def agent_hash(self) -> str:
        """Return a hash of everything that determines how the agent plays. The path of its weights is not included."""
        fields = msgspec.to_builtins(self.agent)
        if weights := self.agent.network_weights:
            fields["weights"] = weights.file_sha256
        return hashlib.sha256(msgspec.json.encode(fields, order="sorted")).hexdigest()

    def actor(
        self, numbers: Iterable[int], width: int, service: InferenceService, should_stop: Callable[[], bool]
    ) -> Actor[NumberedRows]:
        """Return an actor (a generator that plays games on one thread) for the games with the given numbers.

        Args:
            numbers: The numbers of the games to play.
            width: The maximum number of games that a network plays at once.
            service: The service that runs a network.
            should_stop: Polled during alpha-beta games, which are abandoned when it returns True.
        """
        if (alpha_beta := self.agent.alpha_beta()) is None:
            return self._search_actor(numbers, width, service)
        nodes, engine = alpha_beta
        # Halve the budget: the teacher scores every turn and finishes its last iteration, which about doubles the cost.
        teacher = Teacher(nodes // 2 + 1, engine, _RANDOM_ACTION_SHARE)
        return one_at_a_time(partial(self._teacher_rows, teacher, should_stop), numbers)

    def _teacher_rows(self, teacher: Teacher, should_stop: Callable[[], bool], number: int) -> Rows | None:
        game = teacher.play(*self._start(number), should_stop)
        return None if game is None else self._rows(game, number)

    def _search_actor(self, numbers: Iterable[int], width: int, service: InferenceService) -> Actor[NumberedRows]:
        numbers_by_seed: dict[int, int] = {}

        def start(number: int) -> tuple[Game, int]:
            game, seed = self._start(number)
            numbers_by_seed[seed] = number
            return game, seed

        settings, evaluator = self.agent.tree_search(service)
        actor = SelfPlayActor(settings, evaluator, map(start, numbers), width)
        while (finished := actor.step()) or len(actor):
            numbered = [(numbers_by_seed.pop(seed), game) for seed, game in finished]
            yield [(number, self._rows(game, number)) for number, game in numbered]

    def _start(self, number: int) -> tuple[Game, int]:
        return numbered_start(self.seed, number, 1.0 if self.is_balanced else 0.0, play_setup=False)

    def _rows(self, game: PlayedGame, number: int) -> Rows:
        states, policies = game.samples["state"], game.samples["policy"]
        return rows_of(states, policies, game.search_values, game.doctors_result, number, self.inputs)
