"""Descriptions of the agents that a worker can host. Each knows how to build its agent, and what that will cost.

They are light to import and travel as msgpack, so the scheduler can plan with them and send them to a worker.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import Struct

from players import agents
from players.search.settings import SearchSettings, network_settings, playout_settings
from records.weights import Weights

if TYPE_CHECKING:
    from players.agents.base import Agent
    from players.search.search import Evaluator
    from players.tactics.analysis import Evaluator as TurnEvaluator

TURNS_PER_GAME, DECISIONS_PER_GAME = 10, 30
"""For each side, in a usual game."""
NODE_BYTES = 620
MAX_TREES_BYTES = 64 * 2**20
CPU_BATCH = 64
"""Positions per forward pass on a CPU. Larger batches overflow the cache and run slower."""
GPU_BATCH = 1024


@dataclass(frozen=True, slots=True)
class ResourceEstimate:
    """What hosting an agent takes."""

    games: int = 0
    """How many games it wants in its worker at once, so that its batches are full. 0 if it moves instantly."""
    width: int = 1
    """The most games that it searches at once."""
    memory: int = 0
    """In bytes."""
    seconds_per_game: float = 0.001
    """A rough guess, for one side on one core."""


class BaselineSpec(Struct, frozen=True, tag=True):
    """`random`, `query` or `trial`."""

    name: str

    def build(self, width: int, device: str) -> "Agent":
        return agents.build_baseline(self.name)

    def resources(self, gpu: bool) -> ResourceEstimate:
        return ResourceEstimate()


class SearchSpec(Struct, frozen=True, tag=True):
    """An agent that runs the tree search. Subclasses say how its leaves are valued."""

    sims: int
    version: int

    def load(self, device: str) -> "tuple[SearchSettings, Evaluator | None]":
        raise NotImplementedError

    def build(self, width: int, device: str) -> "Agent":
        return agents.build_search_agent(*self.load(device), width)

    def turn_evaluator(self, device: str) -> "TurnEvaluator":
        return agents.search_turn_evaluator(*self.load(device))

    @property
    def _tree_bytes(self) -> int:
        return NODE_BYTES * max(self.sims, 32)

    def _seconds_per_game(self, per_simulation: float) -> float:
        return 0.001 + DECISIONS_PER_GAME * (self.sims + 1) * per_simulation


class PlayoutSpec(SearchSpec, frozen=True):
    """`mcts-N`: the tree search with random playouts."""

    def load(self, device: str) -> tuple[SearchSettings, None]:
        return playout_settings(self.sims, self.version), None

    def resources(self, gpu: bool) -> ResourceEstimate:
        return ResourceEstimate(1, 1, self._tree_bytes, self._seconds_per_game(7e-6))


class NetworkSpec(SearchSpec, frozen=True):
    """The tree search with a network."""

    weights: Weights
    precision: str

    def load(self, device: str) -> "tuple[SearchSettings, Evaluator]":
        # Torch takes seconds to import, so a worker with no network does without it.
        from players.networks.model import parse_model
        from players.networks.network import Network

        # A program is stored only once the user has trusted it, and `read` checks that it is still the same.
        model = parse_model(self.weights.read(), trust=True)
        return network_settings(self.sims, self.version), Network(model, self.precision, device)

    def resources(self, gpu: bool) -> ResourceEstimate:
        parameters = self.weights.parameters
        # A large network is efficient at small batches, and its games in flight cost more to lose.
        games = GPU_BATCH // 2 if gpu else min(max(10_000_000 // (parameters + 1), 16), 96)
        width = max(1, min(GPU_BATCH if gpu else CPU_BATCH, MAX_TREES_BYTES // self._tree_bytes))
        memory = 8 * parameters + width * self._tree_bytes
        return ResourceEstimate(
            min(games, 2 * width), width, memory, self._seconds_per_game(1.5e-5 + parameters / 1.7e9)
        )


class AlphaBetaSpec(Struct, frozen=True, tag=True):
    """`alphabeta-N`, which searches `nodes` positions for each turn."""

    nodes: int

    def build(self, width: int, device: str) -> "Agent":
        return agents.build_alphabeta_agent(self.nodes)

    def resources(self, gpu: bool) -> ResourceEstimate:
        return ResourceEstimate(1, 1, min(3 * self.nodes, 50 * 2**20), 0.003 + TURNS_PER_GAME * self.nodes * 2e-7)

    def turn_evaluator(self, device: str) -> "TurnEvaluator":
        return agents.alphabeta_turn_evaluator(self.nodes)


AgentSpec = BaselineSpec | PlayoutSpec | NetworkSpec | AlphaBetaSpec
