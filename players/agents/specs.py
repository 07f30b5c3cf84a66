"""Agent specs: serializable descriptions from which a worker process builds an *agent*, the code that chooses moves.

A spec also reports its agent's capabilities and estimated cost. Specs are cheap to import and are encoded as msgpack,
so the scheduler can plan with them and send them to workers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

from msgspec import Struct
from msgspec.structs import replace

from players import agents
from players.networks.backends.choice import Backend, choose_backend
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
    from players.inference.service import InferenceService
    from players.search.search import Evaluator
    from players.tactics.analysis import TurnEvaluator
    from referee.rules.state import Array

TURNS_PER_GAME, DECISIONS_PER_GAME = 10, 30
"""The numbers of turns and of decisions that one side has in a typical game."""
NODE_BYTES, CACHE_ENTRY_BYTES = 620, 288
MAX_TREES_BYTES = 64 * 2**20
MAX_THOUSANDS_OF_NODES = 100_000
CPU_BATCH = 64
"""The maximum number of games that one network searches at once on a CPU."""
GPU_BATCH = 256
"""The maximum number of games that one network searches at once in each worker, when it runs on a GPU."""


@dataclass(frozen=True, slots=True)
class ResourceEstimate:
    """An estimate of the resources that a worker process needs to run one agent."""

    games: int = 0
    """The number of concurrent games that keeps the agent's batches full, or 0 if the agent moves instantly."""
    width: int = 1
    """The maximum number of games that the agent searches at once."""
    memory: int = 0
    """The agent's memory use, in bytes."""
    seconds_per_game: float = 0.001
    """A rough estimate of the seconds that the agent needs to play one side of one game, on one core."""
    uses_gpu: bool = False


class Spec(Struct, frozen=True, tag=True):
    """The base class of specs: serializable descriptions of agents. The defaults describe an agent that does not
    search.
    """

    is_search: ClassVar[bool] = False
    """Whether the agent searches, and so can evaluate positions for game analysis and generate training data."""

    def build(self, width: int, service: "InferenceService") -> "Agent":
        """Create the agent.

        Args:
            width: The maximum number of games to search at once.
            service: The service that runs the agent's networks.
        """
        raise NotImplementedError

    def resources(self, gpu: bool, games_in_flight: int = GPU_BATCH) -> ResourceEstimate:
        """Estimate the resources that the agent needs.

        Args:
            gpu: Whether a GPU is available.
            games_in_flight: The most games that the agent is expected to play at once in one worker. Its search trees
                and its evaluation cache are sized for at most this many. Any further games wait for a free tree.
        """
        return ResourceEstimate()

    def turn_evaluator(self, service: "InferenceService") -> "TurnEvaluator":
        """Return a function that gives a position's best turn and Doctor's win probability. Requires `is_search`."""
        raise NotImplementedError

    def tree_search(self, service: "InferenceService") -> "tuple[SearchSettings, Evaluator | None]":
        """Return the MCTS settings and the evaluator for generating self-play data. Only MCTS agents implement this."""
        raise NotImplementedError

    def alpha_beta(self) -> "tuple[int, Array] | None":
        """Return the agent's node budget and search parameters (an `ENGINE` array [1]), or None if it does not use
        alpha-beta.
        """
        return None

    def without_referee(self) -> "Spec":
        """Return the spec of an equivalent agent that never queries the referee, and so can play without one."""
        return self

    def with_sims(self, sims: int) -> Self | None:
        """Return a copy with `sims` simulations per decision, or None if the agent does not use MCTS."""
        return None

    def scaled_name(self, own_name: str, factor: float) -> str | None:
        """Return the name of the entrant that is this agent with its search budget multiplied by `factor`.

        Args:
            own_name: The entrant's name, without any `@SIMS` suffix.
            factor: The multiplier of the budget.

        Returns:
            A name such as `mcts-200` or `net@64`, or None if the agent has no adjustable budget.
        """
        return None

    def with_weights_at(self, path_of: Callable[[Weights], str]) -> Self:
        """Return the spec with the path of each weights file replaced by `path_of(weights)`."""
        return self

    def arithmetic(self, device: str) -> str | None:
        """Return a name for the numerical backend that runs the agent's network here, or None if it has no network.

        Backends round differently, so a game can be repeated exactly only on the backend that played it.
        """
        return None

    @property
    def network_weights(self) -> Weights | None:
        """The agent's weights if it consists of a single network, or else None."""
        return None

    @property
    def networks(self) -> "tuple[NetworkSpec, ...]":
        """The specs of all networks that the agent uses."""
        return ()

    @property
    def all_weights(self) -> tuple[Weights, ...]:
        return tuple(network.weights for network in self.networks)

    @property
    def can_use_gpu(self) -> bool:
        return any(network.can_use_gpu for network in self.networks)

    @property
    def uses_tactics(self) -> bool:
        """Whether the agent needs the numba kernels of `players.tactics`, which are compiled only when needed."""
        return False


class BaselineSpec(Spec, frozen=True):
    """The spec of the baseline agent `random`, `query` or `trial`."""

    name: str

    def build(self, width: int, service: "InferenceService") -> "Agent":
        return agents.build_baseline(self.name)

    def without_referee(self) -> Spec:
        return BaselineSpec("random")


class SearchSpec(Spec, frozen=True):
    """The base class of specs for MCTS agents. Subclasses define how leaves are evaluated."""

    sims: int
    version: int

    is_search = True

    def load(self, service: "InferenceService") -> "tuple[SearchSettings, Evaluator | None]":
        """Return the search settings for rated play, and the evaluator (None for random playouts)."""
        raise NotImplementedError

    def turn_evaluator(self, service: "InferenceService") -> "TurnEvaluator":
        return agents.search_turn_evaluator(*self.load(service))

    def tree_search(self, service: "InferenceService") -> "tuple[SearchSettings, Evaluator | None]":
        return self.load(service)

    def with_sims(self, sims: int) -> Self:
        return replace(self, sims=sims)

    @property
    def _tree_bytes(self) -> int:
        return NODE_BYTES * max(self.sims, 32)

    def _seconds_per_game(self, per_simulation: float) -> float:
        return 0.001 + DECISIONS_PER_GAME * (self.sims + 1) * per_simulation


class PlayoutSpec(SearchSpec, frozen=True):
    """The spec of `mcts-N`: MCTS with random playouts."""

    def load(self, service: "InferenceService") -> tuple[SearchSettings, None]:
        return playout_settings(self.sims, self.version), None

    def build(self, width: int, service: "InferenceService") -> "Agent":
        return agents.build_search_agent(*self.load(service), width)

    def resources(self, gpu: bool, games_in_flight: int = GPU_BATCH) -> ResourceEstimate:
        return ResourceEstimate(1, 1, self._tree_bytes, self._seconds_per_game(7e-6))

    def scaled_name(self, own_name: str, factor: float) -> str:
        return f"mcts-{min(max(round(self.sims * factor), 1), MAX_SIMULATIONS)}"


class NetworkSpec(SearchSpec, frozen=True):
    """The spec of an MCTS agent that evaluates leaves with a stored network."""

    weights: Weights
    precision: str
    calibration: tuple[tuple[float, float], ...] | None = None
    tuning: str | None = None

    @property
    def settings(self) -> SearchSettings:
        return network_settings(self.sims, self.version, self.tuning)

    def load(self, service: "InferenceService") -> "tuple[SearchSettings, Evaluator]":
        return self.settings, service.evaluator(self)

    def build(self, width: int, service: "InferenceService") -> "Agent":
        evaluator = service.evaluator(self)
        cache = service.cache(evaluator, cache_entries(self.sims, width))
        return agents.build_search_agent(self.settings, evaluator, width, cache)

    def tree_search(self, service: "InferenceService") -> "tuple[SearchSettings, Evaluator]":
        return self_play_settings(self.sims), service.evaluator(self)

    def scaled_name(self, own_name: str, factor: float) -> str:
        # A decision costs `sims + 1` evaluations: one for the root, and one per simulation.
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
        """A rough estimate of the seconds needed to evaluate one position on one core."""
        return 1e-5 + self.weights.parameters / 3.4e9

    @property
    def layout(self) -> Layout:
        return layout_in(self.weights.layout)

    def backend(self, has_gpu: bool) -> Backend:
        """Return the backend (the code that computes forward passes) for the network, given whether a GPU
        is available.
        """
        return choose_backend(self.layout, self.precision, has_gpu)

    def arithmetic(self, device: str) -> str | None:
        return self.backend(has_gpu=device != "cpu").arithmetic(device, self.precision)

    @property
    def can_use_gpu(self) -> bool:
        return self.backend(has_gpu=True) is Backend.GPU

    @property
    def needs_torch(self) -> bool:
        """Whether running the network on the CPU imports torch, either to compute its outputs or to convert their
        format.
        """
        return self.backend(has_gpu=False) is not Backend.KERNELS or self.layout.conventions is not None

    @property
    def uses_tactics(self) -> bool:
        return self.layout.uses_tactics

    def resources(self, gpu: bool, games_in_flight: int = GPU_BATCH) -> ResourceEstimate:
        parameters, gpu = self.weights.parameters, gpu and self.can_use_gpu
        # A large network gets fewer concurrent games: it is efficient at small batch sizes, and an interruption
        # wastes more work per unfinished game.
        games = 2 * GPU_BATCH if gpu else min(max(10_000_000 // (parameters + 1), 16), 96)
        width = max(1, min(GPU_BATCH if gpu else CPU_BATCH, games_in_flight, MAX_TREES_BYTES // self._tree_bytes))
        # With a GPU, the inference server holds the weights. On a CPU, the Winograd-transformed filters add four
        # floats per weight.
        bytes_each = 0 if gpu else 20
        memory = (
            bytes_each * parameters + width * self._tree_bytes + CACHE_ENTRY_BYTES * cache_entries(self.sims, width)
        )
        seconds = self._seconds_per_game(self.seconds_per_evaluation)
        return ResourceEstimate(min(games, 2 * width), width, memory, seconds, gpu)


class AlphaBetaSpec(Spec, frozen=True):
    """The spec of `alphabeta-N` or `expert`: alpha-beta search with a budget of `nodes` positions per turn."""

    nodes: int
    is_expert: bool = False

    is_search = True

    def engine(self) -> "Array":
        """Return the evaluation and search parameters, as an `ENGINE` [1] array."""
        return agents.expert_engine() if self.is_expert else agents.plain_engine()

    def build(self, width: int, service: "InferenceService") -> "Agent":
        return agents.build_alphabeta_agent(self.nodes, self.engine())

    def resources(self, gpu: bool, games_in_flight: int = GPU_BATCH) -> ResourceEstimate:
        return ResourceEstimate(1, 1, min(3 * self.nodes, 50 * 2**20), 0.003 + TURNS_PER_GAME * self.nodes * 2e-7)

    def turn_evaluator(self, service: "InferenceService") -> "TurnEvaluator":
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
    """The spec of an entrant that uses one agent when it plays Doctor and another when it plays Plague."""

    doctor: OneSideSpec
    plague: OneSideSpec

    def build(self, width: int, service: "InferenceService") -> "Agent":
        return agents.SidesAgent(self.doctor.build(width, service), self.plague.build(width, service))

    def resources(self, gpu: bool, games_in_flight: int = GPU_BATCH) -> ResourceEstimate:
        first, second = (side.resources(gpu, games_in_flight) for side in (self.doctor, self.plague))
        # Ignore a width of 1, so that a side that does not batch cannot shrink the other side's batches.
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
"""The union of the agent descriptions (specs) that can be sent to a worker process."""
