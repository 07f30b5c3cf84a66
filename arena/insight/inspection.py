"""`Arena.inspect`: a network's raw value and policy in one position, beside the results of its search."""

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
from players.inference.service import CPU_SERVICE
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
    """The policy and search statistics of one legal action.

    Attributes:
        action: The action's code, from 0 to 60.
        prior: The policy's probability for the action, normalized over the legal actions.
        visits: The number of times that the search visited the action.
        q: The action's mean value in the search, or None if the search never tried it.
    """

    action: int
    prior: float
    visits: int
    q: float | None


@dataclass(frozen=True)
class Inspection(Result):
    """A network's evaluation of one position, with and without search.

    Values are from −1 to 1, for the side to move. The search adds no exploration noise.

    Attributes:
        name: The network's name.
        ply: The number of actions played before the position, including the set-up's nine.
        side: The side to move, `doctor` or `plague`.
        sims: The number of simulations in the search.
        value: The value head's output, without search.
        search_value: The value according to the search.
        line: The search's principal variation, as action codes.
        line_in_words: The principal variation in readable notation.
        played: The action that was played next in the game, or None if the record ends here.
        actions: The statistics of each legal action, the most visited first.
        beside: A second network's evaluation of the same position, if one was requested.
    """

    name: str
    ply: int
    side: str
    sims: int
    value: float
    search_value: float
    line: list[int]
    line_in_words: str
    played: int | None
    actions: list[InspectedAction]
    beside: "Inspection | None" = field(default=None, metadata=OMIT_IF_NONE)


def inspect_position(context: Context, name: str, record: Record, ply: int | None, beside: str | None) -> Inspection:
    """Evaluate one position of a game with a network and its search.

    Args:
        context: The call's database and event sink.
        name: The network's name.
        record: The game.
        ply: The number of actions before the position. None selects the start of the game's last turn.
        beside: The name of a second network to evaluate the same position, if any.

    Raises:
        UsageError: If an entrant is not a single network, if `ply` is past the last position with a side to move, or if
            the position is in the set-up and the network was not trained on set-ups.
    """
    game, entrant = _position(record, ply), roster.resolve(context.store, name)
    spec = network_spec(entrant)
    if game.turn == 0 and not spec.layout.reads_setup:
        raise UsageError(f"{name} cannot evaluate positions in the set-up; give a {option('ply')} of 9 or more")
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
    """Return Doctor's win probability at the start of each turn, according to the value head of each side's network.

    A side is left out if its player is not a network that this database can load.
    """
    starts, chances = turn_starts(record.game()), {}
    for side, seat in zip(Side, (record.doctor, record.plague), strict=True):
        try:
            entrant = roster.resolve(store, seat.name or "")
        except ArenaError:  # The entrant is unknown or not trusted. The analysis can do without its values.
            continue
        if starts and isinstance(entrant.agent, NetworkSpec):
            with entrant.one_thread():
                values = _evaluator(entrant.agent).evaluate_states(states_of(starts))[1]
            signs = [1 if each.to_move is Side.DOCTOR else -1 for each in starts]
            chances[side] = ((1 + values * signs) / 2).tolist()
    return chances


@lru_cache(maxsize=4)
def _evaluator(spec: NetworkSpec) -> Evaluator:
    """Load a network on the CPU. It is cached, since stepping through a game queries the same networks repeatedly."""
    return CPU_SERVICE.evaluator(spec)


def _position(record: Record, ply: int | None) -> Game:
    """Return the position after `ply` actions, or at the start of the last turn if `ply` is None."""
    whole = record.game()
    if ply is None:
        return turn_starts(whole)[-1] if whole.turn else whole
    if ply > (last := whole.ply - 1 if whole.is_over else whole.ply):
        raise UsageError(f"{option('ply')} must be at most {last}, this game's last position with a side to move")
    return Game(record.tiles, record.history[:ply])
