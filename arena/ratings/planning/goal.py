"""The input (`Goal`) and output (`Round`) of the planner, which chooses the games that make ratings precise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

from arena.base.text import listed
from arena.ratings.tables.table import ZERO

Pairing: TypeAlias = tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Goal:
    """A request to the planner: which entrants to rate, how precisely, and which games it may schedule.

    Attributes:
        targets: The entrants whose 95% intervals must come within ± `error`.
        error: The target margin of error, in Elo.
        opponents: Other entrants that may be scheduled, whether or not they have games.
        linked: Entrants that need only a rough rating, such as `random`. Their margin may be up to five times `error`,
            and they too may be scheduled.
        pairs_left: If given, the only pairings allowed, each with the number of further pairs that it may play.
        predecessors: Maps an entrant to another that is probably about as strong. It only guides the pairings.
        guesses: Rough Elo values on a common scale, such as `LADDER`. They only guide the pairings.
        costs: The time that each entrant takes for its side of a game, in any one unit.
        min_round: The number of game pairs up to which a small round is padded with extra games. With fewer pairs, the
            workers' batches would be underfilled.
        step: The factor by which one round should narrow the margins that are too wide.
        min_share: The fewest game pairs to give one pairing at a time. Fewer are not worth loading its networks for.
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
    step: float = 2**0.5
    min_share: int = 4

    @property
    def entrants(self) -> list[str]:
        """All entrants that may be scheduled: `targets`, `opponents` and `linked` together, without repeats."""
        return list(dict.fromkeys([*self.targets, *self.opponents, *self.linked]))


class Obstacle(StrEnum):
    """The reason why more games would not bring an entrant's interval within the target error."""

    TOO_STRONG = "too-strong"
    TOO_WEAK = "too-weak"
    CAP = "cap"
    FEW_STARTS = "few-starts"
    NO_OPPONENT = "no-opponent"

    @property
    def is_sweep(self) -> bool:
        """Whether the entrant is so much stronger or weaker than the rest that games give only a one-sided bound."""
        return self in (Obstacle.TOO_STRONG, Obstacle.TOO_WEAK)


_REASONS = {
    Obstacle.TOO_STRONG: "won all or nearly all games against the rest; a stronger opponent is needed",
    Obstacle.TOO_WEAK: "lost all or nearly all games against the rest; a weaker opponent is needed",
    Obstacle.CAP: "reached the maximum number of games against every useful opponent",
    Obstacle.FEW_STARTS: "played the same few starting positions repeatedly; more starting positions are needed",
    Obstacle.NO_OPPONENT: "had too few opponents among the precisely rated entrants",
}


@dataclass(frozen=True, kw_only=True)
class Round:
    """The planner's answer: the next games to play, and the progress towards the goal before they are played.

    Attributes:
        pairs: The number of pairs of games that each pairing should play next. Empty when there is no more to do.
            Pairings that share an entrant are listed close together, so that few networks are loaded at a time.
        forecast: An estimate of all the pairs still needed, including this round's. Only its totals are meaningful.
        widest: The largest margin of error, in Elo, among the targets that have not been given up. None until all of
            those have an interval.
        unreached: The targets that were given up before reaching the target error, each with the reason.
        unlinked: The entrants of `Goal.linked` that were given up, each with the reason.
    """

    pairs: dict[Pairing, int]
    forecast: dict[Pairing, int]
    widest: float | None
    unreached: dict[str, Obstacle]
    unlinked: dict[str, Obstacle]

    @property
    def games_left(self) -> int:
        """An estimate of the number of games still needed, including this round's."""
        return 2 * sum(self.forecast.values())

    @property
    def reached(self) -> bool:
        """Whether there are no more games to play, and every entrant to be rated is within the target error."""
        return not self.pairs and not self.unreached

    def warnings(self) -> list[str]:
        """Return warnings that name the entrants whose intervals stay too wide, with one sentence for each reason.

        There is no warning for `random` if it needs only a rough rating. The other entrants may simply have outgrown
        it, and the Elo table's notes say what that means for the scale.
        """
        sentences, unlinked = [], {name: obstacle for name, obstacle in self.unlinked.items() if name != ZERO}
        for outcome, obstacles in (("Still too uncertain", self.unreached), ("Poorly linked", unlinked)):
            for obstacle in dict.fromkeys(obstacles.values()):
                names = [name for name in obstacles if obstacles[name] is obstacle]
                sentences.append(f"{outcome}: {listed(names)} {_REASONS[obstacle]}.")
        return sentences
