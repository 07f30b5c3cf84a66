"""Batched Monte Carlo tree search (MCTS): one tree per position, with one leaf from each tree in a network batch.

The method is AlphaZero's (Silver et al., 2018). `selection` has the PUCT and Gumbel rules, and `simulation` the
compiled inner loop. A *decision* is the search for one action; a turn consists of several actions. In array shapes, N
is the batch size and 61 is the number of actions.
"""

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
"""The minimum simulations for a set-up action when the network cannot evaluate set-ups, and so gives no prior."""
PLAYOUTS_PER_STEP = 2000
"""The maximum number of random playouts in one call of `Search.advance`."""


class Evaluator(Protocol):
    """The interface through which the search calls a network.

    Attributes:
        reads_setup: Whether the network can evaluate positions of the set-up phase.
        reads_order: Whether the network's inputs show the order in which this turn's markers were placed.
    """

    @property
    def reads_setup(self) -> bool: ...

    @property
    def reads_order(self) -> bool: ...

    def evaluate_states(self, states: Array) -> tuple[Array, Array]:
        """Evaluate a batch of positions.

        Args:
            states: `STATE` [N].

        Returns:
            The policy logits, float32 [N, 61], and the values for the side to move, float32 [N].
        """


class PendingEvaluation(Protocol):
    """A future for a batch that has been submitted to an `AsyncEvaluator`."""

    @property
    def is_done(self) -> bool: ...

    @property
    def device_seconds(self) -> float:
        """The seconds of device time attributed to this batch. Valid once `is_done` is true."""

    def result(self) -> tuple[Array, Array]:
        """Wait for the batch, and return its logits [N, 61] and its values [N] for the side to move."""


@runtime_checkable
class AsyncEvaluator(Evaluator, Protocol):
    """An evaluator that runs asynchronously, so that the caller can search other trees in the meantime."""

    def submit(self, states: Array) -> PendingEvaluation:
        """Queue a batch for evaluation, and return a future for its result.

        Args:
            states: `STATE` [N]. The caller must not modify the array until the result has arrived.
        """


@dataclass(frozen=True, slots=True)
class Decision:
    """The result of searching one position."""

    action: int
    policy: Array
    """float64 [61]. The search policy: a probability distribution over the actions."""
    value: float
    """The value of the position for the side to move, from −1 to 1."""


class Search(Generic[Tag]):
    """Monte Carlo tree search over many positions at once. Queue positions with `add`, and get decisions from `step`.

    `step` calls `advance`, `submit` and `collect`. To do other work while a device evaluates the batch, call these
    three directly; `advance` may be called any number of times before `submit`.

    A decision depends only on the position, the seed, the settings and the evaluator.

    Args:
        settings: The search's hyperparameters.
        evaluator: The network that evaluates leaves. If None, each leaf is valued by one random playout.
        width: The maximum number of trees searched at once, which is also the maximum batch size. Without an evaluator
            it is always 1.
        cache: An evaluation cache to share with other searches that use the same evaluator. It must have more entries
            than the `width` of any of them. By default a new cache is created.

    Attributes:
        evaluations: The number of positions that the evaluator has evaluated.
        simulations: The number of simulations in all finished decisions.
        lookups: The number of cache lookups, both hits and misses.
        device_seconds: The device time that an `AsyncEvaluator` has spent on this search's batches.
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
        """Whether another call of `advance` could add leaves to the batch: a position is queued and a tree is free."""
        return self._evaluator is not None and bool(self._queue) and bool(self._free)

    @property
    def first_tree(self) -> tuple[Array, Array]:
        """The `NODE` and `EDGE` arrays of tree 0. If only one position is searched at a time, this is the latest
        search's tree.
        """
        return self._trees[2][0], self._trees[3][0]

    def use(self, evaluator: Evaluator) -> None:
        """Switch to another network, and drop the cached evaluations of the previous one."""
        self.collect()
        self._evaluator, self.cache = evaluator, new_cache(len(self.cache.entries))
        self._async_evaluator = evaluator if isinstance(evaluator, AsyncEvaluator) else None

    def add(self, tag: Tag, game: Game, seed: int) -> None:
        """Queue a position for searching.

        Args:
            tag: Any value. It is returned with the decision, to identify the position.
            game: A position with more than one legal action. Do not modify it until its decision is returned.
            seed: The random seed, which is combined with `game.ply`.
        """
        self._queue.append((tag, game, seed))

    def clear(self) -> None:
        """Abandon all queued and unfinished searches. A submitted batch is collected first, as it fills the cache."""
        self.collect()
        self._free += self._active
        self._active, self._runnable = {}, []
        self._queue.clear()

    def step(self) -> list[tuple[Tag, Decision]]:
        """Evaluate one batch of leaves, or run a bounded number of playouts, and return the finished decisions."""
        decided = self.advance()
        self.submit()
        self.collect()
        return decided

    def advance(self) -> list[tuple[Tag, Decision]]:
        """Run simulations in each tree until it finishes or needs a leaf evaluated, and return the finished decisions.

        The leaves are added to the batch for `submit`. Without an evaluator, at most `PLAYOUTS_PER_STEP` playouts are
        run instead.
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
        """Send the batch to the evaluator. Unless that is an `AsyncEvaluator`, also back up the results."""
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
        """Run simulations in some of the search trees, and collect the leaf positions that the network must evaluate.

        A leaf whose evaluation is in the cache is not added to the network's batch.

        Args:
            rows: Int64 [R]. The indices of the trees to search.
            finish_setups: Whether to complete the game's set-up phase at random before a leaf is evaluated, for a
                network that cannot evaluate set-up positions.
            reads_order: Whether the network sees the order in which this turn's markers were placed.
        """
        lookups, misses = self.cache.counts.item()
        if not self._blocked:
            self._batch_start = misses
        self._batch_size = gather_leaves(
            *self._trees, *self.cache, rows, self._batch_start, finish_setups, reads_order, self._leaves
        )
        self.lookups += self.cache.counts.item()[0] - lookups

    def _back_up(self, logits: Array, values: Array) -> None:
        """Expand the waiting leaves with the batch's `logits` [N, 61], and back up its `values` [N]."""
        count = self._batch_size
        if logits.shape != (count, ACTIONS) or values.shape != (count,):
            raise ArenaError(
                f"the network returned logits of shape {logits.shape} and values of shape {values.shape}; "
                f"expected {(count, ACTIONS)} and {(count,)}"
            )
        rows = np.array(self._blocked, np.int64)
        logits, values = logits.astype(np.float32, copy=False), values.astype(np.float32, copy=False)
        expand_and_backup(*self._trees, self.cache.entries, rows, self._batch_start, logits, values)
        self.evaluations += count
        self._runnable, self._blocked = self._blocked, []

    def _finish(self, row: int) -> tuple[Tag, Decision]:
        """Return the tag and the decision of the finished tree `row`, and free the tree for another position."""
        policy = np.zeros(ACTIONS)
        action, value, simulations = select_action(*self._trees, row, policy)
        self.simulations += simulations
        self._free.append(row)
        return self._active.pop(row), Decision(action, policy, value)


def decide(game: Game, seed: int, settings: SearchSettings, evaluator: Evaluator | None = None) -> Decision:
    """Search one position that has more than one legal action, and return the decision."""
    return Search[None](settings, evaluator).decide(game, seed)


def forced_action(game: Game, settings: SearchSettings) -> int | None:
    """Return the next action if it needs no search, or else None.

    An action needs no search if it is the only legal one or, with `settings.skips_order`, if the legal actions are
    marker placements that give the same position in any order.
    """
    action = only_action(game.state(), settings.skips_order)
    return None if action < 0 else action


def play_forced(game: Game, settings: SearchSettings) -> None:
    """Play actions on `game` until it is over or the next action needs a search."""
    while (action := forced_action(game, settings)) is not None:
        game.play(action)
