"""The exact solver: forced wins and defences within a number of turns. Nothing that could matter is pruned."""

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
"""Positions for one call of the kernel. Between calls, Python can be interrupted."""


class Answer(StrEnum):
    """Whether there is a turn that does what was asked."""

    FOUND = "found"
    NONE = "none"
    """Proven: there is none."""
    UNKNOWN = "unknown"
    """The budget ran out first."""


@dataclass(frozen=True, slots=True)
class Solution:
    """What the solver found out about one position."""

    answer: Answer
    turns: int
    """From `find_win`: with FOUND the fewest turns that win, and otherwise how many are proven not to be enough.
    From `find_defence`: with NONE the fewest in which the opponent wins, and otherwise how many can be survived."""
    actions: tuple[int, ...]
    """The turn that wins, or the defence that is proven to last longest. Empty if there is none."""
    nodes: int
    """The positions visited."""


def solve(game: Game, turns: int) -> list[int] | None:
    """The actions of a turn with which the side to move wins by force within `turns` of its own turns, or None.

    The turn is one of the quickest wins. There is no budget, and each further turn costs some tens of times as much.
    Raises `ArenaError` unless the game is at the start of a turn.
    """
    return list(find_win(game, turns).actions) or None


def find_win(game: Game, turns: int, nodes: int | None = None) -> Solution:
    """Whether the side to move wins by force within `turns` of its own turns, visiting at most `nodes` positions."""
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
    """Whether the side to move has a turn after which the opponent cannot force a win within `turns` of its turns.

    NONE means that the side to move loses by force. At most `nodes` positions are visited.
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
    """Up to `limit` turns that defend as in `find_defence`, each to a different position. None if `nodes` ran out."""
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
    """The kernel's memory for questions about positions on the same tiles, which share one budget."""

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
        """The turn that succeeded in the last question."""
        return int(self._frames["turn"][0])

    def succeeds(self, state: Array, plies: int) -> bool | None:
        """Whether the mover wins within an odd number of `plies`, or survives an even one. None if out of budget."""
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
    """From 1 to `turns`, but no more turns than the side to move has before the turn limit."""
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
        raise ArenaError(f"{name} is a whole number of at least 1, not {number!r:.20}")
    return operator.index(number)
