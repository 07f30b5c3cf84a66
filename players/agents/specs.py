"""Descriptions of the agents that a worker can host. Each knows how to build its agent, what it can do, and its cost.

They are light to import and travel as msgpack, so the scheduler can plan with them and send them to a worker.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

from msgspec import Struct
from msgspec.structs import replace

from players import agents
from players.networks.backends import arithmetic
from players.networks.layout import Layout, layout_in
from players.search.settings import (
    MAX_SIMULATIONS,
    SearchSettings,
    cache_entries,
    network_settings,
    playout_settings,
    self_play_settings,
)
from records.db.weights import Weights

if TYPE_CHECKING:
    from players.agents.base import Agent
    from players.inference.client import InferenceClient
    from players.search.search import Evaluator
    from players.tactics.analysis import TurnEvaluator
    from referee.rules.state import Array

TURNS_PER_GAME, DECISIONS_PER_GAME = 10, 30
"""The turns and the decisions of each side, in a usual game."""
NODE_BYTES, CACHE_ENTRY_BYTES = 620, 288
MAX_TREES_BYTES = 64 * 2**20
MAX_THOUSANDS_OF_NODES = 100_000
CPU_BATCH = 64
"""The most games that one network searches at once on a CPU."""
GPU_BATCH = 256
"""The same on a GPU, in each worker."""


@dataclass(frozen=True, slots=True)
class ResourceEstimate:
    """What hosting an agent takes."""

    games: int = 0
    """How many games it wants in its worker at once, so that its batches are full. 0 if it moves instantly."""
    width: int = 1
    """The most games that it searches at once."""
    memory: int = 0
    """The bytes that it needs."""
    seconds_per_game: float = 0.001
    """A rough guess of the time for one side on one core."""
    uses_gpu: bool = False


class Spec(Struct, frozen=True, tag=True):
    """The base of every agent's description. What it answers here is right for an agent that does not search."""

    is_search: ClassVar[bool] = False
    """Whether it has an opinion of a position, and so can analyse games and make training data."""

    def build(self, width: int, device: "str | InferenceClient") -> "Agent":
        """Build the agent, to search up to `width` games at once. A network runs on a device, or on a server."""
        raise NotImplementedError

    def resources(self, gpu: bool) -> ResourceEstimate:
        return ResourceEstimate()

    def turn_evaluator(self, device: str) -> "TurnEvaluator":
        """Its opinion of whole turns, if it `is_search`."""
        raise NotImplementedError

    def tree_search(self, device: str) -> "tuple[SearchSettings, Evaluator | None]":
        """The settings and the evaluator with which it plays itself for data, if it has a tree search."""
        raise NotImplementedError

    def alpha_beta(self) -> "tuple[int, Array] | None":
        """Its budget of nodes and its evaluation, or None if it does not search by alpha-beta."""
        return None

    def without_referee(self) -> "Spec":
        """An agent that plays the same way, and never needs to ask the referee."""
        return self

    def with_sims(self, sims: int) -> Self | None:
        """The same agent with other simulations, or None if it has none."""
        return None

    def scaled_name(self, own_name: str, factor: float) -> str | None:
        """The name of the same player with its budget multiplied, or None if it has no budget that can change."""
        return None

    def with_weights_at(self, path_of: Callable[[Weights], str]) -> Self:
        """The same agent, where its weights, if it has any, lie in other files."""
        return self

    def arithmetic(self, device: str) -> str | None:
        """The name of how its network rounds on this machine's device, or None if it has no network."""
        return None

    @property
    def network_weights(self) -> Weights | None:
        """Its weights, if it is one network."""
        return None

    @property
    def networks(self) -> "tuple[NetworkSpec, ...]":
        """The networks that play for it."""
        return ()

    @property
    def all_weights(self) -> tuple[Weights, ...]:
        return tuple(network.weights for network in self.networks)

    @property
    def can_use_gpu(self) -> bool:
        return any(network.can_use_gpu for network in self.networks)

    @property
    def uses_tactics(self) -> bool:
        """Whether it runs kernels of `players.tactics`, which are compiled only for those that do."""
        return False


class BaselineSpec(Spec, frozen=True):
    """`random`, `query` or `trial`."""

    name: str

    def build(self, width: int, device: "str | InferenceClient") -> "Agent":
        return agents.build_baseline(self.name)

    def without_referee(self) -> Spec:
        return BaselineSpec("random")


class SearchSpec(Spec, frozen=True):
    """An agent that runs the tree search. Subclasses say how its leaves are valued."""

    sims: int
    version: int

    is_search = True

    def load(self, device: str) -> "tuple[SearchSettings, Evaluator | None]":
        raise NotImplementedError

    def turn_evaluator(self, device: str) -> "TurnEvaluator":
        return agents.search_turn_evaluator(*self.load(device))

    def tree_search(self, device: str) -> "tuple[SearchSettings, Evaluator | None]":
        return self.load(device)

    def with_sims(self, sims: int) -> Self:
        return replace(self, sims=sims)

    @property
    def _tree_bytes(self) -> int:
        return NODE_BYTES * max(self.sims, 32)

    def _seconds_per_game(self, per_simulation: float) -> float:
        return 0.001 + DECISIONS_PER_GAME * (self.sims + 1) * per_simulation


class PlayoutSpec(SearchSpec, frozen=True):
    """`mcts-N`: the tree search with random playouts."""

    def load(self, device: str) -> tuple[SearchSettings, None]:
        return playout_settings(self.sims, self.version), None

    def build(self, width: int, device: "str | InferenceClient") -> "Agent":
        return agents.build_search_agent(*self.load("cpu"), width)

    def resources(self, gpu: bool) -> ResourceEstimate:
        return ResourceEstimate(1, 1, self._tree_bytes, self._seconds_per_game(7e-6))

    def scaled_name(self, own_name: str, factor: float) -> str:
        return f"mcts-{min(max(round(self.sims * factor), 1), MAX_SIMULATIONS)}"


class NetworkSpec(SearchSpec, frozen=True):
    """The tree search with a network."""

    weights: Weights
    precision: str
    calibration: tuple[tuple[float, float], ...] | None = None
    tuning: str | None = None

    @property
    def settings(self) -> SearchSettings:
        return network_settings(self.sims, self.version, self.tuning)

    def load(self, device: str) -> "tuple[SearchSettings, Evaluator]":
        return self.settings, agents.load_stored_network(self, device)

    def build(self, width: int, device: "str | InferenceClient") -> "Agent":
        return agents.build_network_agent(self, width, device)

    def tree_search(self, device: str) -> "tuple[SearchSettings, Evaluator]":
        return self_play_settings(self.sims), agents.load_stored_network(self, device)

    def scaled_name(self, own_name: str, factor: float) -> str:
        # Each decision evaluates its root as well as its simulations.
        return f"{own_name}@{min(max(round((self.sims + 1) * factor) - 1, 0), MAX_SIMULATIONS)}"

    def with_weights_at(self, path_of: Callable[[Weights], str]) -> Self:
        return replace(self, weights=replace(self.weights, path=path_of(self.weights)))

    @property
    def network_weights(self) -> Weights:
        return self.weights

    @property
    def networks(self) -> "tuple[NetworkSpec]":
        return (self,)

    @property
    def seconds_per_evaluation(self) -> float:
        """A rough guess of the time for one position on one core."""
        return 1e-5 + self.weights.parameters / 3.4e9

    @property
    def layout(self) -> Layout:
        return layout_in(self.weights.layout)

    def needs_only_own_kernels(self, device: str) -> bool:
        return device == "cpu" and self.precision == "fp32" and not self.layout.is_program

    def arithmetic(self, device: str) -> str | None:
        if device != "cpu" and self.can_use_gpu:
            return device.partition(":")[0]
        if self.needs_only_own_kernels(device):
            return arithmetic.own_kernels()
        return arithmetic.of_libraries("torch") if self.can_use_gpu else arithmetic.of_libraries("torch", "onnxruntime")

    @property
    def can_use_gpu(self) -> bool:
        """ONNX Runtime, which also runs int8, is used on the CPU only."""
        return self.precision != "int8" and self.layout.encoding != "onnx"

    @property
    def uses_tactics(self) -> bool:
        return self.layout.uses_tactics

    def resources(self, gpu: bool) -> ResourceEstimate:
        parameters, gpu = self.weights.parameters, gpu and self.can_use_gpu
        # A large network is efficient at small batches, and its games in flight cost more to lose.
        games = 2 * GPU_BATCH if gpu else min(max(10_000_000 // (parameters + 1), 16), 96)
        width = max(1, min(GPU_BATCH if gpu else CPU_BATCH, MAX_TREES_BYTES // self._tree_bytes))
        # An inference server holds the weights. On a CPU, Winograd's filters have four numbers for each weight.
        bytes_each = 0 if gpu else 20
        memory = (
            bytes_each * parameters + width * self._tree_bytes + CACHE_ENTRY_BYTES * cache_entries(self.sims, width)
        )
        seconds = self._seconds_per_game(self.seconds_per_evaluation)
        return ResourceEstimate(min(games, 2 * width), width, memory, seconds, gpu)


class AlphaBetaSpec(Spec, frozen=True):
    """`alphabeta-N` or `expert`, which search `nodes` positions for each turn."""

    nodes: int
    is_expert: bool = False

    is_search = True

    def engine(self) -> "Array":
        return agents.expert_engine() if self.is_expert else agents.plain_engine()

    def build(self, width: int, device: "str | InferenceClient") -> "Agent":
        return agents.build_alphabeta_agent(self.nodes, self.engine())

    def resources(self, gpu: bool) -> ResourceEstimate:
        return ResourceEstimate(1, 1, min(3 * self.nodes, 50 * 2**20), 0.003 + TURNS_PER_GAME * self.nodes * 2e-7)

    def turn_evaluator(self, device: str) -> "TurnEvaluator":
        return agents.alphabeta_turn_evaluator(self.nodes, self.engine())

    def alpha_beta(self) -> "tuple[int, Array]":
        return self.nodes, self.engine()

    def scaled_name(self, own_name: str, factor: float) -> str | None:
        thousands = min(max(round(self.nodes * factor / 1000), 1), MAX_THOUSANDS_OF_NODES)
        return None if self.is_expert else f"alphabeta-{thousands}"

    @property
    def uses_tactics(self) -> bool:
        return True


OneSideSpec = BaselineSpec | PlayoutSpec | NetworkSpec | AlphaBetaSpec


class SidesSpec(Spec, frozen=True):
    """One agent for the games as Doctor, and another for those as Plague."""

    doctor: OneSideSpec
    plague: OneSideSpec

    def build(self, width: int, device: "str | InferenceClient") -> "Agent":
        return agents.SidesAgent(self.doctor.build(width, device), self.plague.build(width, device))

    def resources(self, gpu: bool) -> ResourceEstimate:
        first, second = self.doctor.resources(gpu), self.plague.resources(gpu)
        # Where only one side searches many games at once, the other's width of 1 must not thin its batches.
        widths = [each.width for each in (first, second) if each.width > 1]
        seconds = (first.seconds_per_game + second.seconds_per_game) / 2
        return ResourceEstimate(
            first.games + second.games,
            min(widths, default=1),
            first.memory + second.memory,
            seconds,
            first.uses_gpu or second.uses_gpu,
        )

    def with_weights_at(self, path_of: Callable[[Weights], str]) -> Self:
        return replace(self, doctor=self.doctor.with_weights_at(path_of), plague=self.plague.with_weights_at(path_of))

    def arithmetic(self, device: str) -> str | None:
        return ", ".join(filter(None, (self.doctor.arithmetic(device), self.plague.arithmetic(device)))) or None

    @property
    def networks(self) -> tuple[NetworkSpec, ...]:
        return self.doctor.networks + self.plague.networks

    @property
    def uses_tactics(self) -> bool:
        return self.doctor.uses_tactics or self.plague.uses_tactics


AgentSpec = OneSideSpec | SidesSpec
"""The specs that can be sent to a worker."""
