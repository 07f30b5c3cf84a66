"""An exact solver that finds forced wins and defences within a given number of turns.

It runs an exhaustive AND/OR search with iterative deepening (see `players.tactics.kernels.solver`). There is no
heuristic pruning, so its results are proofs. `turns` counts the turns of the attacking side only, and `plies` counts
the turns of both sides.
"""

import operator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from players.tactics.actions import every_turn, turn_actions
from players.tactics.kernels import solver as solver_kernel
from players.tactics.kernels.routes import route_table
from players.tactics.kernels.solver import ENTRY, FRAME, HEADER, SUCCESS, UNFINISHED
from players.tactics.kernels.state import SEARCH_STATE, search_state
from referee import ArenaError, Game
from referee.rules.state import Array
from referee.types import TURN_LIMIT

NODES_PER_CALL = 200_000
"""The number of positions to visit per kernel call. Python can handle interrupts only between calls."""


class Answer(StrEnum):
    """The solver's answer to whether a winning turn (`find_win`) or a defending turn (`find_defence`) exists."""

    FOUND = "found"
    NONE = "none"
    """It is proven that no such turn exists."""
    UNKNOWN = "unknown"
    """The node budget ran out before the solver had a proof."""


@dataclass(frozen=True, slots=True)
class Solution:
    """The result of `find_win` or `find_defence` for one position.

    Attributes:
        answer: Whether a winning or defending turn exists.
        turns: For `find_win`, the fewest turns needed to win if the answer is `FOUND`, and otherwise the number of
            turns proven to be too few. For `find_defence`, the fewest turns in which the opponent wins if the answer is
            `NONE`, and otherwise the number of the opponent's turns proven to be survivable.
        actions: The actions of the winning turn, or of the defence proven to last longest. Empty if there is none.
        nodes: The number of positions visited.
    """

    answer: Answer
    turns: int
    actions: tuple[int, ...]
    nodes: int


def solve(game: Game, turns: int) -> list[int] | None:
    """Find a forced win for the side to move, by exhaustive search.

    The search has no node limit, and each additional turn makes it tens of times slower.

    Args:
        game: A game at the start of a turn. It is not changed.
        turns: The maximum number of its own turns in which the side to move must win. At least 1.

    Returns:
        The actions of the first turn of a shortest forced win, or None if there is no forced win within `turns`.

    Raises:
        ArenaError: If the game is not at the start of a turn, or `turns` is not a positive integer.
    """
    return list(find_win(game, turns).actions) or None


def find_win(game: Game, turns: int, nodes: int | None = None) -> Solution:
    """Search for a shortest forced win for the side to move.

    Args:
        game: A game at the start of a turn.
        turns: The maximum number of its own turns in which the side to move must win.
        nodes: The maximum number of positions to visit, or None for no limit.

    Raises:
        ArenaError: If the game is not at the start of a turn, or `turns` or `nodes` is not a positive integer.
    """
    turns = _checked_turns(game, turns)
    prover, state = _Prover(game.tiles, turns, nodes), search_state(game)
    for depth in _depths(game, turns):
        succeeds = prover.succeeds(state, 2 * depth - 1)
        if succeeds is None:
            return Solution(Answer.UNKNOWN, depth - 1, (), prover.nodes)
        if succeeds:
            return Solution(Answer.FOUND, depth, tuple(turn_actions(game, prover.turn)), prover.nodes)
    return Solution(Answer.NONE, turns, (), prover.nodes)


def find_defence(game: Game, turns: int, nodes: int | None = None) -> Solution:
    """Search for a defence: a turn after which the opponent cannot force a win within `turns` of its own turns.

    Args:
        game: A game at the start of a turn.
        turns: The number of the opponent's turns that the side to move must survive.
        nodes: The maximum number of positions to visit, or None for no limit.

    Returns:
        A solution whose answer is `NONE` if the side to move loses by force.

    Raises:
        ArenaError: If the game is not at the start of a turn, or `turns` or `nodes` is not a positive integer.
    """
    turns = _checked_turns(game, turns)
    prover, state = _Prover(game.tiles, turns, nodes), search_state(game)
    actions: tuple[int, ...] = ()
    for depth in _depths(game, turns):
        succeeds = prover.succeeds(state, 2 * depth)
        if succeeds is None:
            return Solution(Answer.UNKNOWN, depth - 1, actions, prover.nodes)
        if not succeeds:
            return Solution(Answer.NONE, depth, actions, prover.nodes)
        actions = tuple(turn_actions(game, prover.turn))
    return Solution(Answer.FOUND, turns, actions, prover.nodes)


def list_defences(game: Game, turns: int, limit: int, nodes: int | None = None) -> list[tuple[int, ...]] | None:
    """List the turns after which the opponent cannot force a win within `turns` of its own turns.

    Args:
        game: A game at the start of a turn.
        turns: The number of the opponent's turns that the side to move must survive.
        limit: The maximum number of defences to return.
        nodes: The maximum number of positions to visit, or None for no limit.

    Returns:
        The actions of each defence, with one defence per distinct resulting position. None if the node budget ran out.
    """
    turns = _checked_turns(game, turns)
    prover, seen = _Prover(game.tiles, turns, nodes), set()
    can_win = prover.succeeds(search_state(game), 1)
    defences: list[tuple[int, ...]] = []
    candidates, children = every_turn(game)
    for k, turn in enumerate(candidates):
        if len(defences) == limit:
            break
        if (position := children[k : k + 1].tobytes()) in seen:
            continue
        seen.add(position)
        if can_win and game.after_move(bytes(turn_actions(game, turn))).is_over:
            loses: bool | None = False
        elif (loses := prover.succeeds(children[k : k + 1], 2 * min(turns, TURN_LIMIT) - 1)) is None:
            return None
        if not loses:
            defences.append(tuple(turn_actions(game, turn)))
    return defences


class _Prover:
    """The solver kernel's stack and transposition table, for queries that share one board and one node budget."""

    def __init__(self, tiles: bytes, turns: int, budget: int | None) -> None:
        self._table, self._budget = route_table(tiles), 2**62 if budget is None else _positive("nodes", budget)
        self._headers = np.zeros(1, HEADER)
        frames = min(2 * turns, TURN_LIMIT) + 1
        self._states, self._frames = np.zeros(frames, SEARCH_STATE), np.zeros(frames, FRAME)
        self._entries = np.zeros(1 << min(20, max(0, 5 * turns - 4)), ENTRY)

    @property
    def nodes(self) -> int:
        return int(self._headers["nodes"][0])

    @property
    def turn(self) -> int:
        """The packed turn that succeeded at the root of the last query."""
        return int(self._frames["turn"][0])

    def succeeds(self, state: Array, plies: int) -> bool | None:
        """Solve one position to a fixed depth.

        Args:
            state: Shape [1], dtype `SEARCH_STATE`.
            plies: The depth, counting the turns of both sides.

        Returns:
            For odd `plies`, whether the side to move can force a win. For even `plies`, whether it can avoid losing.
            None if the node budget ran out.
        """
        self._states.view(np.uint8)[: state.itemsize] = state.view(np.uint8)
        self._headers["ply"] = -1
        while (nodes := self.nodes) < self._budget:
            pause = min(self._budget, nodes + NODES_PER_CALL)
            result = solver_kernel.advance(
                self._headers, self._table, self._states, self._frames, self._entries, plies, pause
            )
            if result != UNFINISHED:
                return result == SUCCESS
        return None


def _depths(game: Game, turns: int) -> range:
    """Return the depths for iterative deepening: 1 to `turns`, capped at the mover's turns left in the game."""
    return range(1, min(turns, (TURN_LIMIT - game.turn) // 2 + 1) + 1)


def _checked_turns(game: Game, turns: int) -> int:
    if not isinstance(game, Game):
        raise ArenaError(f"the solver needs a Game, not {type(game).__name__}")
    if game.is_over:
        raise ArenaError("the solver needs the start of a turn, and this game is over")
    if game.turn == 0:
        raise ArenaError("the solver needs the start of a turn, and this game is still in its set-up")
    if game.is_mid_turn:
        raise ArenaError(f"the solver needs the start of a turn, and this game is in the middle of turn {game.turn}")
    return _positive("turns", turns)


def _positive(name: str, number: int) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__") or number < 1:
        raise ArenaError(f"{name} must be a whole number of at least 1, not {number!r:.20}")
    return operator.index(number)
