"""The Python interface to the alpha-beta search, which finds the best turn within a budget of nodes.

The search is principal variation search with iterative deepening (see `players.tactics.kernels.alphabeta`). A node is
an evaluated position, and depth counts the whole turns of both sides. Scores are integers for the side to move, in
256ths of a logit.
"""

import math
from dataclasses import dataclass

import numpy as np

from players.tactics.actions import every_turn, finish_turn, start_of_turn
from players.tactics.engines import plain_engine
from players.tactics.kernels import alphabeta as alphabeta_kernel
from players.tactics.kernels.action_scores import UNSCORED, score_actions
from players.tactics.kernels.alphabeta import ENTRY, FRAME, HEADER, MAX_DEPTH, PROVEN, WIN
from players.tactics.kernels.evaluation import MAX_SCORE
from players.tactics.kernels.routes import route_table
from players.tactics.kernels.state import SEARCH_STATE, search_state
from players.tactics.sampling import draw, random_turn
from players.tactics.weights import CHANCE_CURVE
from referee import ArenaError, Game, Side
from referee.rules.state import Array
from referee.types import ACTIONS, Stage

MAX_NODES = 100_000_000
NODES_PER_STEP = 100_000
"""The number of nodes per kernel call. Between calls, Python can report progress and handle interrupts."""

_ITERATION_SPREAD = 4
"""The factor by which the node count may deviate from the budget, if the setting `finishes_iterations` is on.

The search then starts no new iteration of deepening after budget / factor nodes, and stops at budget × factor nodes.
"""
_MAX_ENTRY_BITS = 21
_SETUP_NODES_PER_SAMPLE, _MAX_SETUP_SAMPLES = 300, 64


@dataclass(frozen=True, slots=True)
class SearchResult:
    """The result of an alpha-beta search.

    Attributes:
        side: The side to move.
        actions: The remaining actions of the best turn found. During the set-up, this is a single action.
        score: The score for `side`, in 256ths of a logit. A proven win in turn t scores `WIN - t`, and a proven loss
            scores `t - WIN`.
        depth: The depth of the last completed iteration, counting the turns of both sides.
        nodes: The number of positions evaluated.
    """

    side: Side
    actions: tuple[int, ...]
    score: int
    depth: int
    nodes: int

    @property
    def proven_winner(self) -> Side | None:
        """The side that has a forced win, or None if the search has not proven a result."""
        return None if abs(self.score) < PROVEN else self.side if self.score > 0 else self.side.other

    @property
    def doctor_win_chance(self) -> float:
        """Doctor's win probability, from 0 to 1, calibrated on games between two alpha-beta players."""
        return doctor_win_chance(self.score, self.side)


def doctor_win_chance(score: int, side: Side | None) -> float:
    """Convert a search score for `side` to Doctor's win probability. A proven score gives exactly 0 or 1."""
    for_doctor = score if side is Side.DOCTOR else -score
    if abs(score) >= PROVEN:
        return float(for_doctor > 0)
    slope, offset = CHANCE_CURVE
    return 1 / (1 + math.exp(-slope * for_doctor - offset))


def best_turn(game: Game, seed: int, nodes: int, engine: Array | None = None) -> SearchResult:
    """Find the best turn by alpha-beta search. The result depends only on the arguments.

    Args:
        game: The position to search. It may be in the set-up, or partway through a turn.
        seed: The seed of the evaluation noise, and of the random samples in the set-up.
        nodes: The approximate number of positions to evaluate, from 1 to `MAX_NODES`.
        engine: Shape [1], dtype `ENGINE`. The search settings, by default those of the `alphabeta-N` players.

    Raises:
        ArenaError: If the game is over, or `nodes` is out of range.
    """
    search = start_search(game, seed, nodes, engine)
    while (result := search.step()) is None:
        pass
    return result


def start_search(game: Game, seed: int, nodes: int, engine: Array | None = None) -> "TurnSearch | SetupSearch":
    """Start an incremental search. Call its `step` method until that returns a result.

    The arguments, the errors and the final result are those of `best_turn`.
    """
    if game.is_over:
        raise ArenaError("there is no turn to search for: the game is over")
    if not 1 <= nodes <= MAX_NODES:
        raise ArenaError(f"the alpha-beta budget must be from 1 to {MAX_NODES:,} positions a turn, not {nodes}")
    return (TurnSearch if game.turn else SetupSearch)(game, seed, nodes, engine)


class TurnSearch:
    """An incremental alpha-beta search for the rest of the current turn.

    It owns the kernel's stack and transposition table, which take at most 50 MB. The arguments are those of
    `best_turn`.
    """

    def __init__(self, game: Game, seed: int, nodes: int, engine: Array | None = None) -> None:
        self._start, self._budget = start_of_turn(game), nodes
        self._engine = plain_engine() if engine is None else engine
        self._played = game.history[self._start.ply :]
        self._table = route_table(game.tiles)
        self._headers, self._frames = np.zeros(1, HEADER), np.empty(MAX_DEPTH + 1, FRAME)
        self._headers["seed"], self._limit = seed % 2**63, nodes
        if self._engine["finishes_iterations"][0]:
            self._headers["enough"], self._limit = nodes // _ITERATION_SPREAD + 1, nodes * _ITERATION_SPREAD
        self._entries = np.zeros(1 << min(_MAX_ENTRY_BITS, (nodes // 8).bit_length()), ENTRY)
        self._states = np.empty(MAX_DEPTH + 1, SEARCH_STATE)
        self._states.view(np.uint8)[: SEARCH_STATE.itemsize] = search_state(self._start).view(np.uint8)
        self._winning_actions: list[int] | None = None
        if self._played:
            self._restrict_root(game)

    def step(self) -> SearchResult | None:
        """Search about `NODES_PER_STEP` more positions. Return the result if the search has finished, or else None."""
        side, header = self._start.to_move, self._headers[0]
        assert side is not None
        if self._winning_actions:
            return SearchResult(side, tuple(self._winning_actions), WIN - self._start.turn, 1, 1)
        memory = self._headers, self._table, self._states, self._frames, self._entries
        if not alphabeta_kernel.advance(*memory, self._engine, int(header["nodes"]) + NODES_PER_STEP, self._limit):
            return None
        actions = finish_turn(self._start, int(header["turn"]), self._played)
        assert actions is not None
        return SearchResult(side, tuple(actions), int(header["score"]), int(header["depth"]), int(header["nodes"]))

    def score_turns(self, margin: int) -> None:
        """Run the whole search, and record each root turn's score for `action_scores`. Call this instead of `step`.

        The iteration in which the budget runs out is completed, so that all the scores come from the same depth.

        Args:
            margin: Scores within this distance of the best are exact. Lower scores are only upper bounds.
        """
        self._headers["margin"], self._headers["enough"] = margin, self._budget
        memory = self._headers, self._table, self._states, self._frames, self._entries
        alphabeta_kernel.advance(*memory, self._engine, MAX_NODES, MAX_NODES)

    def action_scores(self, game: Game) -> Array:
        """Return, for each possible next action, the score of the best turn that continues with it.

        Args:
            game: The searched game, at any point within the turn that `score_turns` scored.

        Returns:
            Shape [61], int64. An action that continues no scored turn has the value `UNSCORED`.
        """
        header, scores = self._headers[0], np.empty(ACTIONS, np.int64)
        score_actions(self._table, self._states, header["scored_turns"][: header["scored"]], game.state(), scores)
        if self._winning_actions:
            scores[self._winning_actions[game.ply - self._start.ply - len(self._played)]] = WIN - self._start.turn
        return scores

    def _restrict_root(self, game: Game) -> None:
        """Restrict the root of the search to the turns that begin with the actions already played."""
        endings = {turn: finish_turn(self._start, turn, self._played) for turn in every_turn(self._start)[0]}
        turns = {turn: actions for turn, actions in endings.items() if actions}
        self._frames["turns"][0, : len(turns)] = list(turns)
        self._headers["given"] = len(turns)
        self._winning_actions = next((rest for rest in turns.values() if game.after_move(bytes(rest)).winner), None)


class SetupSearch:
    """An incremental Monte Carlo search for one set-up action.

    For each legal action, it samples random completions of the set-up, and runs an alpha-beta search on each with an
    equal share of the budget. It chooses the action with the best mean score. The arguments are those of `best_turn`.
    """

    def __init__(self, game: Game, seed: int, nodes: int, engine: Array | None = None) -> None:
        self._game, self._seed, self._engine = game.copy(), seed, engine
        self._totals = dict.fromkeys(game.legal_actions(), 0)
        wanted = nodes // (len(self._totals) * _SETUP_NODES_PER_SAMPLE)
        self._samples = 1 if game.stage is Stage.FIRST_TOKEN else max(1, min(_MAX_SETUP_SAMPLES, wanted))
        self._waiting = [(action, sample) for action in self._totals for sample in range(self._samples)]
        self._share = max(1, nodes // len(self._waiting))
        self._search: TurnSearch | None = None
        self._depth, self._nodes = MAX_DEPTH, 0

    def step(self) -> SearchResult | None:
        """Advance the search of one sampled set-up. Return the result once all samples are searched, or else None."""
        action, sample = self._waiting[-1]
        if self._search is None:
            game, key = self._game.after_move(bytes([action])), draw(2**62, self._seed, sample)
            if game.turn == 0:
                game = Game(game.tiles, game.history + bytes(random_turn(game, key)))
            self._search = TurnSearch(game, key, self._share, self._engine)
        if (result := self._search.step()) is None:
            return None
        side, score = self._game.to_move, max(-MAX_SCORE, min(MAX_SCORE, result.score))
        self._totals[action] += score if result.side is side else -score
        self._depth, self._nodes = min(self._depth, result.depth), self._nodes + result.nodes
        self._search = None
        self._waiting.pop()
        if self._waiting:
            return None
        assert side is not None
        best = max(self._totals, key=self._totals.__getitem__)
        return SearchResult(side, (best,), self._totals[best] // self._samples, self._depth, self._nodes)

    def score_turns(self, margin: int) -> None:
        """Run the whole search, so that `action_scores` can be called. `margin` exists only to match `TurnSearch`."""
        while self.step() is None:
            pass

    def action_scores(self, game: Game) -> Array:
        """Return each action's mean score as an integer array of shape [61], with `UNSCORED` for illegal actions."""
        scores = np.full(ACTIONS, UNSCORED)
        scores[list(self._totals)] = [total // self._samples for total in self._totals.values()]
        return scores
