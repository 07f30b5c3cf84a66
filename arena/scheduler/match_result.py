"""What a match found, worked out from its games."""

from dataclasses import dataclass
from statistics import fmean
from typing import ClassVar

import numpy as np

from arena.base.results import Result
from arena.ratings.forecast import pairs_to_verdict
from arena.ratings.model import Games
from arena.ratings.pentanomial import elo_of_score, normalized_elo
from arena.ratings.sprt import SequentialTest, Verdict, thresholds
from arena.ratings.table import Table
from arena.scheduler.result import TournamentResult
from records import games
from records.games import StoredGame
from records.store import Store
from referee.types import FORFEITS, Side


@dataclass(frozen=True)
class SideResult(Result):
    """How one entrant did as one side."""

    score: float
    mean_turns_to_win: float | None


@dataclass(frozen=True)
class SprtResult(Result):
    """A sequential test's hypotheses and error rates, its log-likelihood ratio, and the ratios at which it stops."""

    elo0: float
    elo1: float
    alpha: float
    beta: float
    llr: float
    lower: float
    upper: float
    normalized: bool
    path: ClassVar[list[float]]
    """The ratio after each pair."""


@dataclass(frozen=True, kw_only=True)
class MatchResult(TournamentResult):
    """The result of a match. Scores, Elo and the verdict are the first entrant's, against the second."""

    score: float
    pairs: int
    starts: int
    """How many different starting positions the pairs had. The evidence is counted by these."""
    elo: float
    """Fitted together with the worth of a side, as in `Arena.elo`. Its 95% interval is from `low` to `high`."""
    low: float
    high: float
    bound: str | None
    """`lower` if the first entrant won every game, so that only `low` comes from the games; `upper` if it lost all."""
    score_elo: float | None
    """The Elo of the score alone, 400 log10(score / (1 − score)), which is what SPRT bounds mean. None for a sweep."""
    doctor_advantage: float
    """The Elo that playing Doctor is worth. The further from zero, the more `elo` exceeds `score_elo` in size."""
    verdict: Verdict
    """Equal to `better`, `not-better` or `undecided`."""
    too_few_starts: bool
    """Whether it is undecided while its starting positions keep coming back, so that it needs more of those."""
    pairs_needed: int | None
    """About how many more a verdict needs: 0 if there is one, and None if the games so far give no estimate."""
    normalized_elo: float | None
    """As fishtest defines it, with its interval in the next two. None while every pair has scored the same."""
    normalized_low: float | None
    normalized_high: float | None
    los: float
    """The likelihood of superiority: the chance that the first entrant is the stronger."""
    pentanomial: list[int]
    """How many pairs scored 0, ½, 1, 1½ and 2."""
    sprt: SprtResult | None
    sides: dict[str, dict[str, SideResult]]
    """By entrant, then by `doctor` and `plague`."""
    repeats: int
    """Games left out for being the same as another."""
    uncounted: int
    """Stored games left out for being after the verdict, or after a pair that is unfinished."""
    forfeits: int
    voids: int
    cpu_ms_per_turn: dict[str, float | None]
    """By entrant. None for one that the arena does not host."""


def doctor_points(winner: str | None) -> int:
    """Doctor's half-points: 2 for a win, 1 for a draw and 0 for a loss."""
    if winner is None:
        return 1
    return 2 if winner == Side.DOCTOR else 0


def match_games(store: Store, match: str, first: str, second: str) -> list[StoredGame]:
    which = games.Filter(tournaments=(match,), players=(first, second), fixtures_only=True)
    return list(games.select(store, which, with_sgf=False))


def count_game(test: SequentialTest, first: str, game: StoredGame) -> None:
    assert game.number is not None
    points = doctor_points(game.winner)
    test.add(game.number, points if game.doctor == first else 2 - points, (game.doctor, game.play_key), game.setup_key)


def match_result(
    run: TournamentResult,
    first: str,
    second: str,
    counted: list[StoredGame],
    test: SequentialTest,
    voids: int,
    cpu: dict[str, float],
) -> MatchResult:
    distinct = list({(game.doctor, game.play_key): game for game in counted}.values())
    doctor = np.array([game.doctor == second for game in distinct], int)
    scores = np.array([doctor_points(game.winner) / 2 for game in distinct])
    setups = np.unique([game.setup_key for game in distinct], return_inverse=True)[1]
    table = Table([first, second], Games(2, doctor, 1 - doctor, scores, setups), anchor=second)
    row = next(row for row in table.rows if row.name == first)
    rating, bounds, normalized = row.rating, test.bounds, normalized_elo(test.counts, test.starts)
    by_interval = Verdict.BETTER if rating.low > 0 else Verdict.NOT_BETTER if rating.high < 0 else Verdict.UNDECIDED
    verdict = test.verdict if bounds else by_interval
    return MatchResult(
        **vars(run),
        score=row.score,
        pairs=sum(test.counts),
        starts=test.starts,
        elo=rating.elo,
        low=rating.low,
        high=rating.high,
        bound=rating.bound,
        score_elo=elo_of_score(row.score),
        doctor_advantage=table.advantage.elo,
        verdict=verdict,
        too_few_starts=verdict is Verdict.UNDECIDED and test.lacks_starts,
        pairs_needed=pairs_to_verdict(test, rating),
        normalized_elo=normalized.elo if normalized else None,
        normalized_low=normalized.low if normalized else None,
        normalized_high=normalized.high if normalized else None,
        los=float(table.difference(first, second).chance_positive[0]),
        pentanomial=list(test.counts),
        sprt=_sprt_result(test),
        sides={name: {str(side): _side_result(name, side, distinct) for side in Side} for name in (first, second)},
        repeats=len(counted) - len(distinct),
        uncounted=run.total - len(counted),
        forfeits=sum(game.reason in FORFEITS for game in distinct),
        voids=voids,
        cpu_ms_per_turn={name: cpu.get(name) for name in (first, second)},
    )


def _side_result(name: str, side: Side, played: list[StoredGame]) -> SideResult:
    own = [game for game in played if getattr(game, side) == name]
    turns = [game.turns for game in own if game.winner == side]
    draws = sum(game.winner is None for game in own)
    return SideResult((len(turns) + draws / 2) / len(own), fmean(turns) if turns else None)


def _sprt_result(test: SequentialTest) -> SprtResult | None:
    if (bounds := test.bounds) is None:
        return None
    return SprtResult(
        bounds.elo0,
        bounds.elo1,
        bounds.alpha,
        bounds.beta,
        test.ratio,
        *thresholds(bounds),
        bounds.normalized,
    ).carrying(path=test.path)
