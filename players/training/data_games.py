"""Games that any searching agent plays against itself for their data. Each depends only on the seed and its number."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from players.agents.specs import AlphaBetaSpec, NetworkSpec, SearchSpec
from players.search.settings import self_play_settings
from players.tactics.sampling import draw
from players.training.openings import starting_position
from players.training.rows import Rows, rows_of
from players.training.samples import PlayedGame
from players.training.selfplay import SelfPlayActor
from players.training.teacher import Teacher
from referee import Game

_RANDOM_ACTION_SHARE = 0.02
"""For alpha-beta. It is less than `train` has, so that a game's outcome still says something of its positions."""


@dataclass(frozen=True, slots=True)
class DataGames:
    """An endless numbered list of games. It can be sent to another machine, to play a part of it there."""

    agent: SearchSpec | AlphaBetaSpec
    seed: int
    is_balanced: bool

    def play(
        self, numbers: Iterable[int], width: int, device: str, should_stop: Callable[[], bool]
    ) -> Iterator[tuple[int, Rows]]:
        """Each game's number and rows, as it ends. A network plays up to `width` games at once."""
        waiting: dict[int, int] = {}

        def starts() -> Iterator[tuple[Game, int]]:
            for number in numbers:
                waiting[key := draw(2**62, self.seed, number)] = number
                yield starting_position(key, self.is_balanced, play_setup=False), key

        for key, game in self._games(starts(), width, device, should_stop):
            number, samples = waiting.pop(key), game.samples
            yield number, rows_of(samples["state"], samples["policy"], game.search_values, game.doctors_result, number)

    def _games(
        self, starts: Iterator[tuple[Game, int]], width: int, device: str, should_stop: Callable[[], bool]
    ) -> Iterator[tuple[int, PlayedGame]]:
        if isinstance(self.agent, AlphaBetaSpec):
            # Scoring every turn, to the end of an iteration, takes about twice the budget.
            teacher = Teacher(self.agent.nodes // 2 + 1, self.agent.engine(), _RANDOM_ACTION_SHARE)
            for start, key in starts:
                if (game := teacher.play(start, key, should_stop)) is None:
                    return
                yield key, game
            return
        settings, evaluator = self.agent.load(device)
        settings = self_play_settings(self.agent.sims) if isinstance(self.agent, NetworkSpec) else settings
        actor = SelfPlayActor(settings, evaluator, starts, width)
        while not should_stop() and ((finished := actor.step()) or len(actor)):
            yield from finished
