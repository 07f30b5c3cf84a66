"""The formats of play. Each is a class that chooses which fixtures a tournament plays, and when it stops."""

from arena.scheduler.formats.base import Format
from arena.scheduler.formats.match import Match
from arena.scheduler.formats.rating import RatingFormat
from arena.scheduler.formats.round_robin import RoundRobin
from arena.scheduler.formats.to_target import ToTarget

__all__ = ["FORMATS", "Format", "Match", "RatingFormat", "RoundRobin", "ToTarget"]

FORMATS: dict[str, type[Format]] = {format.name: format for format in (RoundRobin, ToTarget, RatingFormat, Match)}
"""By the name that is stored."""
