"""Tournament formats: pure objects that decide which games to play next, and when to stop.

A format knows nothing of processes, the clock or the database, so it can be tested by simulation:

    while not format.is_done:
        for block in format.next_fixtures(capacity):
            queue(block)
        format.add_result(next_finished_game())
"""

from arena.scheduler.formats.base import Capacity, FixtureBlock, Format, GameScore, PlayedNumbers
from arena.scheduler.formats.fixed_pairs import FixedPairs
from arena.scheduler.formats.race import Race
from arena.scheduler.formats.sequential import SequentialMatch
from arena.scheduler.formats.survey import Survey
from arena.scheduler.formats.target_error import TargetError

__all__ = [
    "Capacity",
    "FixedPairs",
    "FixtureBlock",
    "Format",
    "GameScore",
    "PlayedNumbers",
    "Race",
    "SequentialMatch",
    "Survey",
    "TargetError",
]
