"""Playing games whose results are not stored, as for puzzles and for replaying stored games."""

from collections.abc import Iterator

from arena.base.context import Context
from arena.base.events import Event
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Schedule
from arena.execution.types import PlayedFixture, ResolvedEntrants


def play_unstored(context: Context, entrants: ResolvedEntrants, schedule: Schedule) -> Iterator[PlayedFixture]:
    """Play a schedule on this machine, and yield each game as it ends. A withdrawn entrant's games are
    never yielded.
    """
    ensure_compiled(context.emit, entrants.values())
    with LocalExecutor(entrants, context.settings, context.pools) as executor:
        for events in executor.play(schedule):
            for event in events:
                if isinstance(event, PlayedFixture):
                    yield event
                elif isinstance(event, Event):
                    context.emit(event)
