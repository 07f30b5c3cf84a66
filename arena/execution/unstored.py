"""Playing games that no tournament keeps."""

from collections.abc import Iterator

from arena.cli.output import say, warn
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Schedule
from arena.execution.types import Fault, Notice, PlayedFixture, ResolvedEntrants, RunOptions


def play_unstored(contenders: ResolvedEntrants, schedule: Schedule, options: RunOptions) -> Iterator[PlayedFixture]:
    """The games of an entrant that has to be withdrawn never come."""
    ensure_compiled(say)
    with LocalExecutor(contenders, options) as runner:
        for news in runner.play(schedule):
            for item in news:
                if isinstance(item, PlayedFixture):
                    yield item
                elif isinstance(item, Fault):
                    warn(item)
                elif isinstance(item, Notice):
                    say(item.text)
