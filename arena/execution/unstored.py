"""Playing games that no tournament keeps."""

from collections.abc import Iterator

from arena.base.context import Context
from arena.base.events import Event
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Schedule
from arena.execution.types import PlayedFixture, ResolvedEntrants


def play_unstored(context: Context, entrants: ResolvedEntrants, schedule: Schedule) -> Iterator[PlayedFixture]:
    """Yield each game as it ends. Those of an entrant that has to be withdrawn are left out."""
    ensure_compiled(context.emit, entrants.values())
    with LocalExecutor(entrants, context.settings) as executor:
        for events in executor.play(schedule):
            for event in events:
                if isinstance(event, PlayedFixture):
                    yield event
                elif isinstance(event, Event):
                    context.emit(event)
