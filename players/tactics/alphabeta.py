"""The alpha-beta search from Python: the best turn in a position, for a seed and a budget of positions."""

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
"""Positions for one call of the kernel. Between calls, Python can report progress and be interrupted."""

_ITERATION_SPREAD = 4
"""An engine that finishes its iterations begins none after its budget divided by this, and is stopped at its budget
times this."""
_MAX_ENTRY_BITS = 21
_SETUP_NODES_PER_SAMPLE, _MAX_SETUP_SAMPLES = 300, 64


@dataclass(frozen=True, slots=True)
class SearchResult:
    """The best turn that a search found, and what it makes of the position."""

    side: Side
    """The side to move."""
    actions: tuple[int, ...]
    """The rest of the turn, or one action of the set-up."""
    score: int
    """The score for `side`. A proven win in turn t is `WIN - t`, and a proven loss the negative of that."""
    depth: int
    """The turns, of both sides, in the last iteration that was finished."""
    nodes: int
    """The positions evaluated."""

    @property
    def proven_winner(self) -> Side | None:
        """The side that wins by force, if the search has proven that."""
        return None if abs(self.score) < PROVEN else self.side if self.score > 0 else self.side.other

    @property
    def doctor_win_chance(self) -> float:
        """Doctor's expected result between two alpha-beta players, from 0 to 1."""
        return doctor_win_chance(self.score, self.side)


def doctor_win_chance(score: int, side: Side | None) -> float:
    """What a score for `side` means for Doctor."""
    for_doctor = score if side is Side.DOCTOR else -score
    if abs(score) >= PROVEN:
        return float(for_doctor > 0)
    slope, offset = CHANCE_CURVE
    return 1 / (1 + math.exp(-slope * for_doctor - offset))


def best_turn(game: Game, seed: int, nodes: int, engine: Array | None = None) -> SearchResult:
    """Search about `nodes` positions, by default with `alphabeta-N`'s engine. The result depends on nothing else."""
    search = start_search(game, seed, nodes, engine)
    while (result := search.step()) is None:
        pass
    return result


def start_search(game: Game, seed: int, nodes: int, engine: Array | None = None) -> "TurnSearch | SetupSearch":
    """`best_turn` in bounded steps: call `step` until it gives the result."""
    if game.is_over:
        raise ArenaError("there is no turn to search for: the game is over")
    if not 1 <= nodes <= MAX_NODES:
        raise ArenaError(f"alpha-beta searches from 1 to {MAX_NODES:,} positions a turn, not {nodes}")
    return (TurnSearch if game.turn else SetupSearch)(game, seed, nodes, engine)


class TurnSearch:
    """One search for the rest of a turn. It holds the kernel's memory, at most 50 MB."""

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
        """Search up to `NODES_PER_STEP` more positions. Returns the result once there is one."""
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
        """Score every turn for `action_scores`, in place of calling `step`.

        A score is exact down to `margin` below the best, and beyond that an upper bound. The iteration in which the
        budget runs out is finished, so that all the scores are from one depth.
        """
        self._headers["margin"], self._headers["enough"] = margin, self._budget
        memory = self._headers, self._table, self._states, self._frames, self._entries
        alphabeta_kernel.advance(*memory, self._engine, MAX_NODES, MAX_NODES)

    def action_scores(self, game: Game) -> Array:
        """At any point of the scored turn: the best score that each of the 61 actions leads to, or `UNSCORED`."""
        header, scores = self._headers[0], np.empty(ACTIONS, np.int64)
        score_actions(self._table, self._states, header["scored_turns"][: header["scored"]], game.state(), scores)
        if self._winning_actions:
            scores[self._winning_actions[game.ply - self._start.ply - len(self._played)]] = WIN - self._start.turn
        return scores

    def _restrict_root(self, game: Game) -> None:
        """Give the kernel the turns that begin with the actions already played."""
        endings = {turn: finish_turn(self._start, turn, self._played) for turn in every_turn(self._start)[0]}
        turns = {turn: actions for turn, actions in endings.items() if actions}
        self._frames["turns"][0, : len(turns)] = list(turns)
        self._headers["given"] = len(turns)
        self._winning_actions = next((rest for rest in turns.values() if game.after_move(bytes(rest)).winner), None)


class SetupSearch:
    """One search for an action of the set-up.

    Each legal action is followed by some random endings of the set-up, each of those is searched with an equal share
    of the budget, and the action with the best mean score is chosen.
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
        """Take one step in the search of one ending. Returns the result once there is one."""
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
        """Score every turn as `TurnSearch` does, but give every action its mean score."""
        while self.step() is None:
            pass

    def action_scores(self, game: Game) -> Array:
        scores = np.full(ACTIONS, UNSCORED)
        scores[list(self._totals)] = [total // self._samples for total in self._totals.values()]
        return scores
