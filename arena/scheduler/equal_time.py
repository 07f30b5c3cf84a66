"""`match --equal-time`: choosing search budgets at which two entrants use the same CPU time per turn.

Time is measured only here, before the match. The match itself uses fixed budgets, so its games can be reproduced.
"""

import logging
from collections import Counter, defaultdict

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Event, Notice, ProgressReporter
from arena.base.text import milliseconds
from arena.entrants import roster
from arena.entrants.execution_settings import prepared_for
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.types import PlayedFixture, ResolvedEntrant
from arena.scheduler.costs import CostModel
from players.agents.builtins import original, split_sims
from records.db.entrants import EntrantKind
from referee import ArenaError, random_setup
from referee.server.control import CpuUsed

_TOLERANCE, _MAX_MISMATCH = 1.1, 1.5
_MAX_ROUNDS = 3
_ROUND_SECONDS = 10
_MIN_PAIRS, _MAX_PAIRS_PER_WORKER = 4, 24


def equalise(context: Context, first: str, second: str) -> tuple[str, str]:
    """Return the two entrants' names with search budgets that take equal CPU time, such as `("big", "small@80")`.

    The second entrant's budget is adjusted. The first's is adjusted only if the second has no budget.

    Raises:
        UsageError: If either entrant is not a built-in or a network, or neither has an adjustable search budget.
    """
    store, emit = context.store, context.emit
    names, entrants = [first, second], list(roster.resolve_all(store, [first, second]).values())
    if external := [entrant.name for entrant in entrants if not entrant.is_hosted]:
        raise UsageError(f"only built-in players and networks can be timed, and {external[0]!r} is neither")
    adjustable = [index for index in (1, 0) if _scaled(entrants[index], 1)]
    if not adjustable:
        raise UsageError(f"neither {first!r} nor {second!r} has a search budget that could be changed for equal time")
    changed = adjustable[0]
    # A search's cost is not quite in proportion to its budget, so a large change is measured again.
    for _ in range(_MAX_ROUNDS):
        costs = _measure(context, names)
        factor = costs[1 - changed] / costs[changed]
        measured = (
            f"{names[0]} takes {milliseconds(costs[0])} of CPU time a turn, and {names[1]} {milliseconds(costs[1])}"
        )
        scaled = _scaled(roster.resolve(store, names[changed]), factor)
        if scaled == names[changed] and not 1 / _MAX_MISMATCH < factor < _MAX_MISMATCH:
            emit(Notice(f"{measured}. That is as near to equal time as their search budgets allow.", logging.WARNING))
            return names[0], names[1]
        if scaled is None or scaled == names[changed] or 1 / _TOLERANCE < factor < _TOLERANCE:
            break
        if scaled in (entrant.name for entrant in roster.registered(store) if not entrant.derived):
            raise UsageError(
                f"equal time needs the name {scaled!r} for an adjusted search budget, but a registered entrant"
                " has that name; rename the registered entrant first"
            )
        names[changed] = scaled if scaled != names[1 - changed] else f"{scaled}~2"
    emit(Notice(f"{measured}. At equal time, {names[0]} plays {names[1]}."))
    return names[0], names[1]


def _scaled(entrant: ResolvedEntrant, factor: float) -> str | None:
    """Return the name of the same player with its search budget multiplied by `factor`, or None if it has none."""
    name, stored = original(entrant.name), entrant.entrant
    own_name = split_sims(name)[0] if stored.derived or stored.kind is EntrantKind.BUILTIN else name
    return entrant.agent.scaled_name(own_name, factor) if entrant.agent else None


def _measure(context: Context, names: list[str]) -> list[float]:
    """Play unstored games between two entrants, and return each one's CPU milliseconds per turn."""
    entrants, emit = CostModel.of(context).priced(roster.resolve_all(context.store, names)), context.emit
    affordable = _ROUND_SECONDS / (2 * sum(entrant.seconds_per_game for entrant in entrants.values()))
    pairs = max(_MIN_PAIRS, int(context.cores * min(affordable, _MAX_PAIRS_PER_WORKER)))
    schedule = Schedule(
        Fixture(doctor, plague, number, random_setup(0, number), 0)
        for number in range(pairs)
        for doctor, plague in (names, names[::-1])
    )
    seconds, turns, played = defaultdict[str, float](float), Counter[str](), 0
    ensure_compiled(emit, entrants.values())
    with (
        LocalExecutor(entrants, prepared_for(entrants, context).settings, context.pools) as executor,
        ProgressReporter(emit, "timing") as progress,
    ):
        for event in (event for events in executor.play(schedule) for event in events):
            if isinstance(event, CpuUsed):
                seconds[event.entrant] += event.seconds
                turns[event.entrant] += event.turns
            elif isinstance(event, PlayedFixture):
                progress.update(played := played + 1, 2 * pairs)
            elif isinstance(event, Event):
                emit(event)
    if played < 2 * pairs:
        raise ArenaError("the entrants could not be timed, because one kept crashing and was withdrawn")
    return [1000 * seconds[name] / turns[name] for name in names]
