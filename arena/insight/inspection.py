"""What a network makes of one position: its own value and priors, and what its search adds."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from arena.base.context import Context
from arena.base.errors import ArenaError, UsageError
from arena.base.results import OMIT_IF_NONE, Result, Results
from arena.entrants import roster
from arena.execution.compiling import ensure_compiled
from arena.games.notation import describe_line
from arena.insight.networks import network_spec
from players.agents.specs import NetworkSpec
from players.search.examining import examine
from players.search.search import Evaluator
from players.tactics.actions import turn_starts
from records import Record
from records.db.database import Store
from referee import Game, Side
from referee.game import states_of
from referee.support.suggestions import option


@dataclass(frozen=True)
class InspectedAction(Result):
    """A legal action. `prior` is over the legal actions, and `q` is its mean value in the search, if that tried it."""

    action: int
    prior: float
    visits: int
    q: float | None


@dataclass(frozen=True)
class Inspection(Result):
    """A network's view of a position. Values are from −1 to 1, for the side to move, and no noise is added."""

    name: str
    ply: int
    side: str
    sims: int
    value: float
    """The network's own value, with no search."""
    search_value: float
    line: list[int]
    """The search's main line."""
    line_in_words: str
    played: int | None
    """The action that the game went on with."""
    actions: list[InspectedAction]
    """The legal actions, the most visited first."""
    beside: "Inspection | None" = field(default=None, metadata=OMIT_IF_NONE)
    """A second network's view, if one was asked for."""


def inspect_position(context: Context, name: str, record: Record, ply: int | None, beside: str | None) -> Inspection:
    """Without a `ply`, the position is the one in which the game's last turn began."""
    game, entrant = _position(record, ply), roster.resolve(context.store, name)
    spec = network_spec(entrant)
    if game.turn == 0 and not spec.layout.reads_setup:
        raise UsageError(f"{name} cannot see the set-up; give a {option('ply')} from 9 on")
    ensure_compiled(context.emit, [entrant])
    with entrant.one_thread():
        evaluator = _evaluator(spec)
        logits, values = evaluator.evaluate_states(game.state())
        found = examine(game, spec.settings, evaluator)
    legal = game.legal_actions()
    priors = zip(legal, softmax(logits[0, legal].astype(np.float64)).tolist(), strict=True)
    actions = [InspectedAction(action, prior, *found.tried.get(action, (0, None))) for action, prior in priors]
    return Inspection(
        name=name,
        ply=game.ply,
        side=str(game.to_move),
        sims=spec.sims,
        value=float(values[0]),
        search_value=found.value,
        line=found.line,
        line_in_words=describe_line(game, found.line),
        played=next(iter(record.history[game.ply :]), None),
        actions=Results(sorted(actions, key=lambda each: (-each.visits, -each.prior))),
        beside=inspect_position(context, beside, record, ply, None) if beside else None,
    )


def own_chances(store: Store, record: Record) -> dict[Side, list[float]]:
    """For each side that a network here played: Doctor's chance by its own value, at the start of each turn."""
    starts, chances = turn_starts(record.game()), {}
    for side, seat in zip(Side, (record.doctor, record.plague), strict=True):
        try:
            entrant = roster.resolve(store, seat.name or "")
        except ArenaError:  # It is unknown here, or not trusted. The analysis does not depend on it.
            continue
        if starts and isinstance(entrant.agent, NetworkSpec):
            with entrant.one_thread():
                values = _evaluator(entrant.agent).evaluate_states(states_of(starts))[1]
            signs = [1 if each.to_move is Side.DOCTOR else -1 for each in starts]
            chances[side] = ((1 + values * signs) / 2).tolist()
    return chances


@lru_cache(maxsize=4)
def _evaluator(spec: NetworkSpec) -> Evaluator:
    """The loaded network. It is cached, since a person who steps through a game asks the same ones repeatedly."""
    return spec.load("cpu")[1]


def _position(record: Record, ply: int | None) -> Game:
    whole = record.game()
    if ply is None:
        return turn_starts(whole)[-1] if whole.turn else whole
    if ply > (last := whole.ply - 1 if whole.is_over else whole.ply):
        raise UsageError(f"{option('ply')} is at most {last}, the last position of this game with a side to move")
    return Game(record.tiles, record.history[:ply])
