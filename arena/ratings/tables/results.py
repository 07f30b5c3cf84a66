"""The Elo table as `Arena.elo` returns it."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from arena.base.results import OMIT_IF_NONE, Result, Results
from arena.ratings.fit.estimates import Rating
from arena.ratings.tables.notes import notes
from arena.ratings.tables.standings import Standings
from arena.ratings.tables.surprises import Surprise
from arena.ratings.tables.table import RatingTable, Row
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_BY_SIDE = [f"{side}_{key}" for side in ("doctor", "plague") for key in ("elo", "low", "high")]


@dataclass(frozen=True, kw_only=True)
class EloRow(Result):
    """One entrant's rating. `low` and `high` are its 95% interval, and scores and chances are from 0 to 1."""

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
    """The chance that it is stronger than the entrant ranked next."""
    rank: int | None
    """Its place among the rows of its group, from 1. None if its rating is too vague to rank."""
    group: int
    """From 1. Entrants of different groups never met, even through others, and cannot be compared."""
    flag: str | None
    """Says if it, or its group, won or lost every game against the rest."""
    repeats: int
    forfeits: int
    voids: int
    rests_on_gates: bool
    """Whether most of its games come from sequential tests, whose early stopping biases a rating."""
    doctor_elo: float | None = None
    """With `by_side`: its rating as Doctor among the Doctors. The next five go with it."""
    doctor_low: float | None = None
    doctor_high: float | None = None
    plague_elo: float | None = None
    plague_low: float | None = None
    plague_high: float | None = None
    bound: str | None
    """After a sweep, which ends of the interval come from the games: `lower`, `upper`, `both` or `neither`."""
    rating: ClassVar[Rating]
    side_ratings: ClassVar[tuple[Rating | None, Rating | None] | None]

    @property
    def marks(self) -> str:
        """What a table's Flag column shows."""
        return ", ".join(filter(None, [self.flag, "gating" if self.rests_on_gates else None]))

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if self.side_ratings or key not in _BY_SIDE}


@dataclass(frozen=True)
class Meeting(Result):
    """One cell of the cross-table: an entrant's score against one opponent."""

    name: str
    opponent: str
    games: int
    score: float


@dataclass(frozen=True)
class FamilyAdvantage(Result):
    """The Elo that playing Doctor is worth in one family of starting positions, with its 95% interval."""

    name: str
    """`dealt`, `played-setup`, a book such as `balanced-1`, or `setups-` and a hash of given set-ups."""
    doctor_advantage: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class EloTable(Result):
    """The ratings, by group and by rank, with any unranked rows last. docs/ratings.md gives the method."""

    doctor_advantage: float
    """The Elo that playing Doctor is worth. It is negative where Plague is the better side."""
    doctor_advantage_low: float
    doctor_advantage_high: float
    families: list[FamilyAdvantage]
    """The same for each family of starting positions. The three before are of the one with most games."""
    anchor: str | None
    games: int
    prior: float
    """The sd that was used."""
    players: list[EloRow]
    notes: list[str]
    """What the ratings are measured against, and what they cannot show."""
    surprises: list[Surprise]
    """The pairings whose score the ratings cannot explain."""
    cross_table: list[Meeting] | None = field(default=None, metadata=OMIT_IF_NONE)


def elo_table(
    standings: Standings, *, by_side: bool = False, cross_table: bool = False, best_per_generation: bool = False
) -> EloTable:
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
    )


def meetings(table: RatingTable, names: list[str]) -> list[Meeting]:
    index = {name: number for number, name in enumerate(table.names)}
    cells = ((name, opponent, (index[name], index[opponent])) for name in names for opponent in names)
    return [
        Meeting(name, opponent, int(table.meetings[at]), float(table.points[at] / table.meetings[at]))
        for name, opponent, at in cells
        if table.meetings[at]
    ]


def _best_per_generation(standings: Standings) -> list[Row]:
    """The top entrant of each generation, in each group, from the first generation on."""
    best: dict[tuple[int, int], Row] = {}
    for row in standings.rows:
        if row.name in standings.lineages and (generation := standings.entrants[row.name].generation) is not None:
            best.setdefault((row.group, generation), row)
    if not best:
        raise ArenaError(f"no rated entrant has a generation; register one with {option('generation')}")
    return [best[key] for key in sorted(best)]


def elo_row(standings: Standings, row: Row, sides: tuple[Rating | None, Rating | None] | None = None) -> EloRow:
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
    ).carrying(rating=row.rating, side_ratings=sides)
