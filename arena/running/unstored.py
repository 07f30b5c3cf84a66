"""Playing games that no tournament keeps."""

from collections.abc import Iterator

from arena.display.messages import say, warn
from arena.running.compiling import ensure_compiled
from arena.running.job import Conditions, Contenders, Fault, Notice, Played
from arena.running.runner import Runner
from arena.running.schedule import Schedule


def play_unstored(contenders: Contenders, schedule: Schedule, conditions: Conditions) -> Iterator[Played]:
    """The games of an entrant that has to be withdrawn never come."""
    ensure_compiled(say)
    with Runner(contenders, conditions) as runner:
        for news in runner.play(schedule):
            for item in news:
                if isinstance(item, Played):
                    yield item
                elif isinstance(item, Fault):
                    warn(item)
                elif isinstance(item, Notice):
                    say(item.text)
