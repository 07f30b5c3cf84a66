"""`Search`: many decisions searched at once, so that a network sees a leaf from each in one batch."""

from collections import deque
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar, runtime_checkable

import numpy as np

from players.search.cache import EvaluationCache, new_cache
from players.search.settings import SearchSettings, cache_entries
from players.search.shortcuts import only_action
from players.search.simulation import expand_and_backup, gather_leaves, init_root, run_playouts, select_action
from players.search.tree import EDGE, HEAD, MAX_EDGES, NODE, NONE
from referee import ArenaError, Game
from referee.rules.state import STATE, Array
from referee.types import ACTIONS

Tag = TypeVar("Tag")

MIN_SETUP_SIMULATIONS = 32
"""The fewest simulations for a set-up action, when the network cannot evaluate set-ups and so gives no policy."""
PLAYOUTS_PER_STEP = 2000


class Evaluator(Protocol):
    """What the search needs of a network.

    `reads_setup` says whether it can evaluate set-up positions, and `reads_order` whether it can see in which order
    this turn's markers were placed.
    """

    @property
    def reads_setup(self) -> bool: ...

    @property
    def reads_order(self) -> bool: ...

    def evaluate_states(self, states: Array) -> tuple[Array, Array]:
        """Evaluate N positions. Returns float32 logits [N, 61], and values [N] for the side to move."""


class PendingEvaluation(Protocol):
    """A batch that a device is evaluating."""

    @property
    def is_done(self) -> bool: ...

    @property
    def device_seconds(self) -> float:
        """This batch's share of the device's time, once it is done."""

    def result(self) -> tuple[Array, Array]:
        """Wait for the batch, and return what `Evaluator.evaluate_states` would."""


@runtime_checkable
class AsyncEvaluator(Evaluator, Protocol):
    """An evaluator that works while the caller searches other trees."""

    def submit(self, states: Array) -> PendingEvaluation:
        """Queue N positions. The caller leaves `states` unchanged until it has the result."""


@dataclass(frozen=True, slots=True)
class Decision:
    """The result of one search."""

    action: int
    policy: Array
    """The search's distribution over the 61 actions."""
    value: float
    """The position's value for the side that decided, from −1 to 1."""


class Search(Generic[Tag]):
    """Monte Carlo tree search over many positions. Queue them with `add`, and get their decisions from `step`.

    `step` is three phases, which a caller may also run itself, to do other work while a device evaluates the batch:
    `advance` (any number of times), `submit`, and `collect`.

    A decision depends only on the position, the seed, the settings and the evaluator. Without an evaluator,
    leaves are valued by random playouts. Searches with the same evaluator may share a `cache`, which must have more
    entries than any of them has `width`.
    """

    def __init__(
        self,
        settings: SearchSettings,
        evaluator: Evaluator | None = None,
        width: int = 1,
        cache: EvaluationCache | None = None,
    ) -> None:
        self._evaluator = evaluator
        self._async_evaluator = evaluator if isinstance(evaluator, AsyncEvaluator) else None
        self.evaluations = self.simulations = self.lookups = 0
        self.device_seconds = 0.0
        self.settings = settings
        width = width if evaluator else 1
        self.cache = cache or new_cache(cache_entries(settings.simulations, width) if evaluator else 1)
        size = max(settings.simulations, MIN_SETUP_SIMULATIONS) + 1
        self._heads = np.zeros(width, HEAD)
        for field in ("c_puct", "fpu", "noise", "gumbel", "skips_order", "action_only"):
            self._heads[field] = getattr(settings, field)
        self._budgets, self._waiting_leaves = self._heads["budget"], self._heads["leaf"]
        self._states = np.zeros((width, size), STATE)
        self._trees = (
            self._heads,
            self._states,
            np.zeros((width, size), NODE),
            np.zeros((width, size * MAX_EDGES), EDGE),
        )
        self._leaves = np.zeros(width, STATE)
        self._free = list(range(width))
        self._active: dict[int, Tag] = {}
        # Each active tree can either run more simulations, or is blocked until its leaf in the batch is evaluated.
        self._runnable: list[int] = []
        self._blocked: list[int] = []
        self._batch_start = self._batch_size = 0
        self._pending: PendingEvaluation | None = None
        self._queue: deque[tuple[Tag, Game, int]] = deque()

    def __len__(self) -> int:
        return len(self._active) + len(self._queue)

    @property
    def is_async(self) -> bool:
        return self._async_evaluator is not None

    @property
    def is_waiting(self) -> bool:
        """Whether a submitted batch is still on the device, so that `collect` would block."""
        return self._pending is not None and not self._pending.is_done

    @property
    def has_open_batch(self) -> bool:
        """Whether `advance` could add more leaves to the batch, now that further positions are queued."""
        return self._evaluator is not None and bool(self._queue) and bool(self._free)

    @property
    def first_tree(self) -> tuple[Array, Array]:
        """The nodes and edges of its first tree. With a width of 1, those are of the last decision."""
        return self._trees[2][0], self._trees[3][0]

    def use(self, evaluator: Evaluator) -> None:
        """Switch to another network, and drop the cached evaluations of the previous one."""
        self._evaluator, self.cache = evaluator, new_cache(len(self.cache.entries))
        self._async_evaluator = evaluator if isinstance(evaluator, AsyncEvaluator) else None

    def add(self, tag: Tag, game: Game, seed: int) -> None:
        """Queue a position that has more than one legal action. Leave `game` alone until it is decided."""
        self._queue.append((tag, game, seed))

    def step(self) -> list[tuple[Tag, Decision]]:
        """Do a bounded amount of work: one batch of evaluations, or some playouts. Returns the finished searches."""
        decided = self.advance()
        self.submit()
        self.collect()
        return decided

    def advance(self) -> list[tuple[Tag, Decision]]:
        """Run each tree until it finishes or adds a leaf to the batch, and return the finished searches.

        Without an evaluator, this runs a bounded number of playouts instead.
        """
        assert self._pending is None, "the submitted batch must be collected first"
        finish_setups = self._evaluator is not None and not self._evaluator.reads_setup
        while self._queue and self._free:
            row = self._free.pop()
            self._active[row], game, seed = self._queue.popleft()
            minimum = MIN_SETUP_SIMULATIONS if finish_setups and game.turn == 0 else 0
            self._budgets[row] = max(self.settings.simulations, minimum)
            init_root(self._heads, self._states, row, game.state(), seed, game.ply)
            self._runnable.append(row)
        if not self._runnable:
            return []
        rows, self._runnable = np.array(self._runnable, np.int64), []
        if self._evaluator is None:
            run_playouts(*self._trees, 0, PLAYOUTS_PER_STEP, self._leaves)
        else:
            self._gather(rows, finish_setups, self._evaluator.reads_order)
        decided, unfinished = [], self._runnable if self._evaluator is None else self._blocked
        for row, leaf in zip(rows.tolist(), self._waiting_leaves[rows].tolist(), strict=True):
            if leaf == NONE:
                decided.append(self._finish(row))
            else:
                unfinished.append(row)
        return decided

    def submit(self) -> None:
        """Hand the batch to the evaluator. One that is not an `AsyncEvaluator` evaluates it before this returns."""
        if self._evaluator is None or not self._blocked:
            return
        batch = self._leaves[: self._batch_size]
        if self._async_evaluator:
            self._pending = self._async_evaluator.submit(batch)
        else:
            self._back_up(*self._evaluator.evaluate_states(batch))

    def collect(self) -> None:
        """Wait for the submitted batch, if there is one, and back up its results."""
        if pending := self._pending:
            self._pending = None
            self._back_up(*pending.result())
            self.device_seconds += pending.device_seconds

    def decide(self: "Search[None]", game: Game, seed: int) -> Decision:
        """Search one position and return its decision. No other position may be queued or in progress."""
        self.add(None, game, seed)
        while not (decided := self.step()):
            pass
        return decided[0][1]

    def _gather(self, rows: Array, finish_setups: bool, reads_order: bool) -> None:
        lookups, misses = self.cache.counts.item()
        if not self._blocked:
            self._batch_start = misses
        self._batch_size = gather_leaves(
            *self._trees, *self.cache, rows, self._batch_start, finish_setups, reads_order, self._leaves
        )
        self.lookups += self.cache.counts.item()[0] - lookups

    def _back_up(self, logits: Array, values: Array) -> None:
        count = self._batch_size
        if logits.shape != (count, ACTIONS) or values.shape != (count,):
            raise ArenaError(f"the network gave shapes {logits.shape} and {values.shape} for {count} positions")
        rows = np.array(self._blocked, np.int64)
        logits, values = logits.astype(np.float32, copy=False), values.astype(np.float32, copy=False)
        expand_and_backup(*self._trees, self.cache.entries, rows, self._batch_start, logits, values)
        self.evaluations += count
        self._runnable, self._blocked = self._blocked, []

    def _finish(self, row: int) -> tuple[Tag, Decision]:
        policy = np.zeros(ACTIONS)
        action, value, simulations = select_action(*self._trees, row, policy)
        self.simulations += simulations
        self._free.append(row)
        return self._active.pop(row), Decision(action, policy, value)


def decide(game: Game, seed: int, settings: SearchSettings, evaluator: Evaluator | None = None) -> Decision:
    """Search one position that has more than one legal action."""
    return Search[None](settings, evaluator).decide(game, seed)


def forced_action(game: Game, settings: SearchSettings) -> int | None:
    """The next action if there is no real choice: only one is legal, or the legal ones differ only in order."""
    action = only_action(game.state(), settings.skips_order)
    return None if action < 0 else action


def play_forced(game: Game, settings: SearchSettings) -> None:
    while (action := forced_action(game, settings)) is not None:
        game.play(action)
