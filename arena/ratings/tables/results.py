"""The result types of `Arena.elo`, and the functions that build them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from arena.base.errors import UsageError
from arena.base.results import OMIT_IF_NONE, Result, Results
from arena.base.text import near_spelling
from arena.ratings.fit.estimates import Rating
from arena.ratings.tables.notes import notes
from arena.ratings.tables.standings import Standings
from arena.ratings.tables.surprises import Surprise
from arena.ratings.tables.table import RatingTable, Row
from referee.support.errors import ArenaError
from referee.support.suggestions import command, option

_BY_SIDE = [f"{side}_{key}" for side in ("doctor", "plague") for key in ("elo", "low", "high")]


@dataclass(frozen=True, kw_only=True)
class EloRow(Result):
    """One entrant's row in the Elo table.

    Attributes:
        name: The entrant's name.
        generation: The checkpoint's generation, or None if it has none.
        run: The checkpoint's training run, or None if it has none.
        step: The checkpoint's training step, or None if it has none.
        elo: The rating.
        low: The lower end of the rating's 95% confidence interval.
        high: The upper end of that interval.
        games: The number of rated games.
        score: The mean score in those games, from 0 to 1. A draw counts as half a win.
        doctor_score: The mean score as Doctor, or None if the entrant never played Doctor.
        plague_score: The mean score as Plague, or None if the entrant never played Plague.
        better_than_next: The confidence, from 0 to 1, that this entrant is stronger than the next ranked one in its
            group. None for the last ranked row and for unranked rows.
        rank: The rank within the group, from 1. None if the rating is too uncertain to rank.
        group: The entrant's connected component in the graph of games, from 1. Ratings in different groups cannot be
            compared.
        flag: A short label if the entrant, or its subgroup, won or lost every game against the rest. Otherwise None.
        repeats: The number of games that were left out for being identical to another game.
        forfeits: The number of games lost by forfeit.
        voids: The number of games that were void through this entrant's fault.
        rests_on_gates: Whether most of its games come from sequential tests, whose early stopping biases a rating.
        doctor_elo: With `by_side`, the rating as Doctor, relative to the other entrants as Doctor. Otherwise None.
        doctor_low: The lower end of the 95% interval of `doctor_elo`.
        doctor_high: The upper end of that interval.
        plague_elo: With `by_side`, the rating as Plague, relative to the other entrants as Plague. Otherwise None.
        plague_low: The lower end of the 95% interval of `plague_elo`.
        plague_high: The upper end of that interval.
        bound: None for an ordinary interval. If the rating rests on sweeps (games all won by one party), the ends of
            the interval that the games determine: `lower`, `upper`, `both` or `neither`.
        rating: `elo`, `low`, `high` and `bound` as one object. It is not in the JSON.
        side_ratings: With `by_side`, such objects for Doctor and for Plague. They are not in the JSON.
        details: The entrant's `sims`, `cpu_ms_per_turn` and `attributes`, which CSV adds. They are not in the JSON.
    """

    name: str
    generation: int | None
    run: str | None
    step: int | None
    elo: float
    low: float
    high: float
    games: int
    score: float
    doctor_score: float | None
    plague_score: float | None
    better_than_next: float | None
    rank: int | None
    group: int
    flag: str | None
    repeats: int
    forfeits: int
    voids: int
    rests_on_gates: bool
    doctor_elo: float | None = None
    doctor_low: float | None = None
    doctor_high: float | None = None
    plague_elo: float | None = None
    plague_low: float | None = None
    plague_high: float | None = None
    bound: str | None
    rating: ClassVar[Rating]
    side_ratings: ClassVar[tuple[Rating | None, Rating | None] | None]
    details: ClassVar[Mapping[str, object]]

    @property
    def marks(self) -> str:
        """The text of the table's Flag column: `flag`, and `gating` if most games come from early-stopped matches."""
        return ", ".join(filter(None, [self.flag, "gating" if self.rests_on_gates else None]))

    def to_dict(self) -> dict[str, Any]:
        """Return the row as JSON data. The per-side ratings are included only if `by_side` was requested."""
        return {key: value for key, value in super().to_dict().items() if self.side_ratings or key not in _BY_SIDE}


@dataclass(frozen=True)
class Meeting(Result):
    """One cell of the cross-table: an entrant's number of games and mean score (0 to 1) against one opponent."""

    name: str
    opponent: str
    games: int
    score: float


@dataclass(frozen=True)
class FamilyAdvantage(Result):
    """The Elo advantage of playing Doctor, for one source of starting positions, such as an opening book.

    Attributes:
        name: The family: `dealt`, `played-setup`, an opening book such as `balanced-1`, or `setups-` followed by a hash
            of the set-ups that the user supplied.
        doctor_advantage: The advantage in Elo. It is negative if Plague is the better side.
        low: The lower end of its 95% confidence interval.
        high: The upper end of that interval.
    """

    name: str
    doctor_advantage: float
    low: float
    high: float


@dataclass(frozen=True)
class EloDifference(Result):
    """The Elo of one entrant minus that of another, in the joint fit.

    Attributes:
        first: The name of the entrant whose lead this is.
        second: The name of the other entrant.
        elo: The difference. It is negative if `first` is the weaker.
        low: The lower end of its 95% confidence interval.
        high: The upper end of that interval.
        bound: None for an ordinary interval. If the difference rests on sweeps, the ends of the interval that the games
            determine: `lower`, `upper`, `both` or `neither`.
        chance_better: The confidence, from 0 to 1, that `first` is the stronger.
    """

    first: str
    second: str
    elo: float
    low: float
    high: float
    bound: str | None
    chance_better: float


@dataclass(frozen=True, kw_only=True)
class EloTable(Result):
    """The Elo ratings of all entrants, as `Arena.elo` returns them. docs/ratings.md describes the method.

    Attributes:
        doctor_advantage: Doctor's side advantage in Elo, in the family of starting positions with most games. It is
            negative if Plague is the better side.
        doctor_advantage_low: The lower end of the advantage's 95% confidence interval.
        doctor_advantage_high: The upper end of that interval.
        families: Doctor's advantage in each family of starting positions.
        anchor: The entrant that fixes the scale (the first, if there are several), or None if the mean is at 0.
        games: The number of rated games.
        prior: The standard deviation of the Gaussian prior that was used, in Elo.
        players: The rows, ordered by group and then by rank, with each group's unranked rows last. With
            `best_per_generation`, they are ordered by group and generation.
        notes: Sentences that say what the ratings are relative to, and give their caveats.
        surprises: The pairings whose score differs significantly from what the ratings predict.
        cross_table: Each entrant's score against each opponent, or None unless it was requested.
        caption: With `plot`, a caption that explains the chart. It is not in the JSON.
    """

    doctor_advantage: float
    doctor_advantage_low: float
    doctor_advantage_high: float
    families: list[FamilyAdvantage]
    anchor: str | None
    games: int
    prior: float
    players: list[EloRow]
    notes: list[str]
    surprises: list[Surprise]
    cross_table: list[Meeting] | None = field(default=None, metadata=OMIT_IF_NONE)
    caption: ClassVar[str | None] = None
    _fit: ClassVar[RatingTable]

    def difference(self, first: str, second: str) -> EloDifference:
        """Estimate the Elo of `first` minus that of `second`, with a 95% interval that allows for their covariance.

        Args:
            first: The name of any rated entrant, even one whose row is not shown.
            second: The name of another. The two need not have played each other.

        Returns:
            An `EloDifference`.

        Raises:
            UsageError: If a name has no rated games, or both names are the same.
            ArenaError: If no games link the two entrants, directly or through others.

        Example:
            >>> lead = Arena().elo().difference("gen7", "gen3")
            >>> print(f"{lead.elo:+.0f} Elo ({lead.low:+.0f} to {lead.high:+.0f})")
        """
        groups = {row.name: row.group for row in self._fit.rows}
        for name in (first, second):
            if name not in groups:
                close = near_spelling(str(name), groups)
                raise UsageError(f"{name!r} has no rated games here" + (f"; did you mean {close!r}?" if close else ""))
        if first == second:
            raise UsageError(f"{first!r} is given twice; name two different entrants")
        if groups[first] != groups[second]:
            raise ArenaError(f"no games link {first!r} and {second!r}; run {command('match', first, second)}")
        estimate = self._fit.difference(first, second)
        lead = estimate.rating()
        chance = float(estimate.chance_positive[0])
        return EloDifference(first, second, lead.elo, lead.low, lead.high, lead.bound, chance)


def elo_table(
    standings: Standings, *, by_side: bool = False, cross_table: bool = False, best_per_generation: bool = False
) -> EloTable:
    """Build the result of `Arena.elo` from fitted standings.

    Args:
        standings: The ratings, with the rows to show.
        by_side: Whether to add each entrant's separate ratings as Doctor and as Plague.
        cross_table: Whether to add each entrant's score against each opponent.
        best_per_generation: Whether to keep only the highest-rated entrant of each generation.

    Raises:
        ArenaError: If `best_per_generation` is set and no rated entrant has a generation.
    """
    table = standings.table
    rows = _best_per_generation(standings) if best_per_generation else standings.rows
    sides = table.side_ratings() if by_side else {}
    return EloTable(
        doctor_advantage=table.advantage.elo,
        doctor_advantage_low=table.advantage.low,
        doctor_advantage_high=table.advantage.high,
        families=[FamilyAdvantage(standings.families[n], a.elo, a.low, a.high) for n, a in table.advantages.items()],
        anchor=table.anchor,
        games=len(table.games.score),
        prior=float(table.prior),
        players=Results(elo_row(standings, row, sides.get(row.name)) for row in rows),
        surprises=Results(table.surprises),
        notes=notes(standings, by_side),
        cross_table=meetings(table, [row.name for row in rows]) if cross_table else None,
    ).carrying(_fit=table)


def meetings(table: RatingTable, names: list[str]) -> list[Meeting]:
    """Return the cross-table of these entrants, with a cell for each ordered pair of them that has played."""
    index = {name: number for number, name in enumerate(table.names)}
    cells = ((name, opponent, (index[name], index[opponent])) for name in names for opponent in names)
    return [
        Meeting(name, opponent, int(table.meetings[at]), float(table.points[at] / table.meetings[at]))
        for name, opponent, at in cells
        if table.meetings[at]
    ]


def _best_per_generation(standings: Standings) -> list[Row]:
    """Return each generation's top-ranked row in each connected group, ordered by group and then by generation."""
    best: dict[tuple[int, int], Row] = {}
    for row in standings.rows:
        if row.name in standings.lineages and (generation := standings.entrants[row.name].generation) is not None:
            best.setdefault((row.group, generation), row)
    if not best:
        raise ArenaError(f"no rated entrant has a generation; register one with {option('generation')}")
    return [best[key] for key in sorted(best)]


def elo_row(standings: Standings, row: Row, sides: tuple[Rating | None, Rating | None] | None = None) -> EloRow:
    """Convert a table row to the public `EloRow`. `sides` holds its ratings as Doctor and as Plague, if wanted."""
    figures = (getattr(rating, key, None) for rating in sides or () for key in ("elo", "low", "high"))
    lineage = standings.lineages.get(row.name)
    return EloRow(
        name=row.name,
        generation=lineage.entrant.generation if lineage else None,
        run=lineage.run if lineage else None,
        step=lineage.entrant.step if lineage else None,
        elo=row.rating.elo,
        low=row.rating.low,
        high=row.rating.high,
        games=row.games,
        score=row.score,
        doctor_score=row.doctor_score,
        plague_score=row.plague_score,
        better_than_next=row.better_than_next,
        rank=row.rank,
        group=row.group,
        flag=row.flag,
        bound=row.rating.bound,
        repeats=standings.repeats[row.name],
        forfeits=standings.forfeits[row.name],
        voids=standings.voids.get(row.name, 0),
        rests_on_gates=standings.rests_on_gates(row),
        **dict(zip(_BY_SIDE, figures, strict=False)),
    ).carrying(rating=row.rating, side_ratings=sides, details=standings.details_of(row.name))
