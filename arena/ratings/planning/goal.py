"""What the planner is asked for, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

from arena.base.text import listed
from arena.ratings.tables.table import ZERO

Pairing: TypeAlias = tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Goal:
    """Whose ratings are wanted, how precisely, and which games may be played for that.

    Attributes:
        targets: the entrants whose 95% intervals must come within ± `error` Elo.
        opponents: other entrants that may be played, whether or not they have games.
        linked: entrants that need only a rough rating, such as `random`. They too may be played.
        pairs_left: if given, the only pairings allowed, and how many more pairs each may play.
        predecessors: for an entrant, another that is probably about as strong.
        guesses: rough Elo on one scale, such as `LADDER`. These and `predecessors` only guide the choice of opponents.
        costs: the time that each entrant takes for its side of a game, in any one unit.
        min_round: a round with fewer pairs than this leaves the workers' batches thin.
        min_share: the fewest pairs that are worth loading a pairing's networks for.
    """

    targets: Sequence[str]
    error: float
    opponents: Sequence[str] = ()
    linked: Sequence[str] = ()
    pairs_left: Mapping[Pairing, int] | None = None
    predecessors: Mapping[str, str] = field(default_factory=dict)
    guesses: Mapping[str, float] = field(default_factory=dict)
    costs: Mapping[str, float] = field(default_factory=dict)
    min_round: int = 40
    min_share: int = 4

    @property
    def entrants(self) -> list[str]:
        """All that may be played."""
        return list(dict.fromkeys([*self.targets, *self.opponents, *self.linked]))


class Obstacle(StrEnum):
    """Why more games would not bring an entrant within the error."""

    TOO_STRONG = "too-strong"
    TOO_WEAK = "too-weak"
    CAP = "cap"
    FEW_STARTS = "few-starts"
    NO_OPPONENT = "no-opponent"

    @property
    def is_sweep(self) -> bool:
        """Whether the entrant is so far from the rest that a bound is all that games can give it."""
        return self in (Obstacle.TOO_STRONG, Obstacle.TOO_WEAK)


_REASONS = {
    Obstacle.TOO_STRONG: "won all or nearly all games against the rest; a stronger opponent is needed",
    Obstacle.TOO_WEAK: "lost all or nearly all games against the rest; a weaker opponent is needed",
    Obstacle.CAP: "reached the cap on pairs in every useful pairing",
    Obstacle.FEW_STARTS: "played the same few starting positions again and again; more of those are needed",
    Obstacle.NO_OPPONENT: "had too few opponents among the well-rated entrants",
}


@dataclass(frozen=True, kw_only=True)
class Round:
    """The next games to play, and how the goal stands before them.

    Attributes:
        pairs: how many more pairs each pairing is to play; empty when there is no more to do. Pairings that share
            entrants are close together, so that few networks are needed at a time.
        forecast: an estimate of all the pairs still needed, this round's included. Only its totals mean much.
        widest: the widest interval, ± Elo, of the targets that are still played for. None until they all have one.
        unreached: the targets that are not within the error and have been given up, with the reason.
        unlinked: the same for the entrants that needed only a rough rating.
    """

    pairs: dict[Pairing, int]
    forecast: dict[Pairing, int]
    widest: float | None
    unreached: dict[str, Obstacle]
    unlinked: dict[str, Obstacle]

    @property
    def games_left(self) -> int:
        """An estimate of all the games still needed, this round's included."""
        return 2 * sum(self.forecast.values())

    @property
    def reached(self) -> bool:
        """Whether play is over, with every target within the error."""
        return not self.pairs and not self.unreached

    def warnings(self) -> list[str]:
        """Who was given up, and why: one sentence for each reason.

        A field that has outgrown `random` is no cause for one, and the table's notes say what that means for its scale.
        """
        sentences, unlinked = [], {name: obstacle for name, obstacle in self.unlinked.items() if name != ZERO}
        for outcome, obstacles in (("Not within the error", self.unreached), ("Poorly linked", unlinked)):
            for obstacle in dict.fromkeys(obstacles.values()):
                names = [name for name in obstacles if obstacles[name] is obstacle]
                sentences.append(f"{outcome}: {listed(names)} {_REASONS[obstacle]}.")
        return sentences
