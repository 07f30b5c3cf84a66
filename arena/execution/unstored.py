"""Playing games that no tournament keeps."""

from collections.abc import Iterator

from arena.events import Emit, Event
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Schedule
from arena.execution.types import PlayedFixture, ResolvedEntrants, RunOptions


def play_unstored(
    entrants: ResolvedEntrants, schedule: Schedule, options: RunOptions, emit: Emit
) -> Iterator[PlayedFixture]:
    """Yield each game as it ends. Those of an entrant that has to be withdrawn are left out."""
    ensure_compiled(emit, entrants.values())
    with LocalExecutor(entrants, options) as executor:
        for events in executor.play(schedule):
            for event in events:
                if isinstance(event, PlayedFixture):
                    yield event
                elif isinstance(event, Event):
                    emit(event)
