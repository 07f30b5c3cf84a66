"""The sources of a tournament's starting positions: random set-ups, the user's files, or an opening book.

A *set-up* is a board with its pieces placed for turn 1. An *opening book* lists set-ups with a few turns played.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import referee
from records.openings import books
from records.openings.order import opening_index, setup_number
from records.record import family_of_setups
from records.seeds import derived_seed
from referee.support.suggestions import option
from referee.types import Position

Labels = tuple[str, str]
"""Identifiers of two entrants that play each other, which do not change when an entrant is renamed."""


@dataclass(frozen=True)
class Dealt:
    """Starting positions that are random set-ups, generated from the tournament's seed."""

    size = None
    """The number of distinct positions. None means that there is no limit."""
    family = None
    """The label stored with each game, so that ratings can fit Doctor's advantage for each source of positions."""

    def position(self, seed: int, number: int, pairing: Labels | None) -> Position:
        """Return the starting position for the pair of games `number`.

        Each `pairing` (two opponents) gets a different sequence of positions. Pass None for the sequence that all
        pairings share.
        """
        return _dealt(seed, setup_number(seed, pairing, number) if pairing else number)

    @property
    def asked_by(self) -> str:
        """The option that selects this source of positions, for use in messages."""
        return option("openings", "dealt")

    def __str__(self) -> str:
        return "dealt"


@dataclass(frozen=True)
class FromFiles:
    """Starting positions read from the user's SGF files. The interface is that of `Dealt`."""

    positions: tuple[Position, ...]

    @property
    def size(self) -> int:
        return len(self.positions)

    @cached_property
    def family(self) -> str:
        return family_of_setups(self.positions)

    def position(self, seed: int, number: int, pairing: Labels | None) -> Position:
        return self.positions[opening_index(seed, pairing, number, self.size) if pairing else number % self.size]

    @property
    def asked_by(self) -> str:
        return f"other set-ups ({self.size:,} from files)"

    def __str__(self) -> str:
        return f"{self.size:,} given"


@dataclass(frozen=True)
class FromBook:
    """Starting positions from a shipped opening book, such as `balanced-1`. The interface is that of `Dealt`."""

    name: str

    @property
    def size(self) -> int:
        return len(books.read_book(self.name))

    @property
    def family(self) -> str:
        return self.name

    def position(self, seed: int, number: int, pairing: Labels | None) -> Position:
        if pairing:
            return books.read_book(self.name)[opening_index(seed, pairing, number, self.size)]
        # A book's size is prime, so every stride visits every opening.
        first, stride = derived_seed(seed, "first"), 1 + derived_seed(seed, "stride") % (self.size - 1)
        return books.read_book(self.name)[(first + stride * number) % self.size]

    @property
    def asked_by(self) -> str:
        return option("openings", self.name.rpartition("-")[0])

    def __str__(self) -> str:
        return self.name


Starts = Dealt | FromFiles | FromBook

BY_WORD: dict[str, Starts] = {"dealt": Dealt(), "balanced": FromBook(books.NEWEST)}
"""The source of starting positions for a new tournament, keyed by the value of `--openings`."""


@lru_cache(maxsize=256)
def _dealt(seed: int, number: int) -> Position:
    return referee.random_setup(seed, number)
