"""Where a tournament's games start: on dealt set-ups, on positions from files, or on the openings of a book."""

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
"""What stands for the two entrants of a pairing."""


@dataclass(frozen=True)
class Dealt:
    """Set-ups that are drawn at random from the tournament's seed."""

    size = None
    """How many different positions there are. These never run out."""
    family = None
    """The name that its games are stored with, so that the ratings can fit Doctor's advantage for them."""

    def position(self, seed: int, number: int, pairing: Labels | None) -> Position:
        """Where a pair starts. Each `pairing` has an order of its own, and with None all have the same."""
        return _dealt(seed, setup_number(seed, pairing, number) if pairing else number)

    @property
    def asked_by(self) -> str:
        """The option that asks for these starts."""
        return option("openings", "dealt")

    def __str__(self) -> str:
        return "dealt"


@dataclass(frozen=True)
class FromFiles:
    """Positions that the user gave."""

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
    """The openings of a shipped book, such as `balanced-1`."""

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
"""What a new tournament gets, by the word that `--openings` takes."""


@lru_cache(maxsize=256)
def _dealt(seed: int, number: int) -> Position:
    return referee.random_setup(seed, number)
