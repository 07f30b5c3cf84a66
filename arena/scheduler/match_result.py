"""The result of a match, computed from its stored games."""

from dataclasses import dataclass
from statistics import fmean
from typing import ClassVar, Literal

from arena.base.results import Result
from arena.base.text import listed, plural
from arena.ratings.sprt.forecast import pairs_to_verdict
from arena.ratings.sprt.pentanomial import elo_of_score, normalized_elo
from arena.ratings.sprt.sequential import SequentialTest, Verdict, thresholds
from arena.ratings.sprt.verdicts import MatchEvidence
from arena.scheduler.result import TournamentResult
from records.db.games import StoredGame
from referee.support.suggestions import suggestion
from referee.types import FORFEITS, Side

USUAL_SPRT = (0, 35)
_FORFEIT_WORDS = {"time": "{} on time", "illegal": "{} by illegal moves", "resignation": "{} by resigning at once"}


@dataclass(frozen=True)
class SideResult(Result):
    """One entrant's results in the games of a match that it played as Doctor, or in those as Plague.

    Attributes:
        score: Its share of the points, from 0 to 1.
        mean_turns_to_win: The mean length in turns of the games that it won. None if it won none.
    """

    score: float
    mean_turns_to_win: float | None


@dataclass(frozen=True)
class SprtResult(Result):
    """The state of a sequential probability ratio test (SPRT).

    Attributes:
        elo0, elo1: The first entrant's lead in Elo under the null and the alternative hypothesis.
        alpha, beta: The probabilities of a false `better` and of a false `not-better`.
        llr: The log-likelihood ratio.
        lower, upper: The ratios at which the test stops with `not-better` and with `better`.
        normalized: Whether `elo0` and `elo1` are in normalized Elo.
        path: The log-likelihood ratio after each pair. It is not part of the JSON.
    """

    elo0: float
    elo1: float
    alpha: float
    beta: float
    llr: float
    lower: float
    upper: float
    normalized: bool
    path: ClassVar[list[float]]


@dataclass(frozen=True, kw_only=True)
class MatchResult(TournamentResult):
    """The result of a match. The score, the Elo and the verdict are those of the first entrant against the second.

    Attributes:
        score: The first entrant's share of the points, from 0 to 1.
        pairs: The number of pairs that count.
        starts: The number of distinct starting positions. Pairs from the same position count as one observation.
        elo: The first entrant's lead, fitted together with Doctor's advantage as in `Arena.elo`.
        low, high: The 95% confidence interval of `elo`.
        bound: `lower` if the first entrant won every game, so that only `low` is supported by the games. `upper` if it
            lost every game. Otherwise None.
        score_elo: The Elo of the raw score, 400 log10(score / (1 − score)), which is the scale of SPRT bounds. None if
            one entrant won every game.
        doctor_advantage: The Elo that playing Doctor is worth. The larger it is in size, the more `elo` exceeds
            `score_elo` in size.
        verdict: `better`, `not-better` or `undecided`. It compares equal to those strings.
        verdict_reason: `forfeits` if the match is undecided because the lead comes from the second entrant's forfeits.
            `same-player` if both entrants have the same weights and search. None if play gave the verdict.
        too_few_starts: Whether the match is undecided and its starting positions are repeating, so that it needs more
            positions rather than more games.
        pairs_needed: An estimate of the further pairs needed for a verdict: 0 if there is one, and None if the games so
            far give no estimate. For a match of fixed length, use it to size a new match: extending one until it is
            significant inflates its error rate.
        normalized_elo: Normalized Elo (fishtest's nElo). None while every pair has had the same score.
        normalized_low, normalized_high: The 95% confidence interval of `normalized_elo`.
        los: The likelihood of superiority: the probability that the first entrant is the stronger.
        pentanomial: The number of pairs in which the first entrant scored 0, ½, 1, 1½ and 2 points.
        sprt: The state of the sequential test, if the match is one.
        sides: The results by entrant, and then by `doctor` and `plague`.
        repeats: The number of games left out because they are identical to another game.
        uncounted: The number of stored games left out because they follow the verdict or an unfinished pair.
        forfeits: The number of games that ended by forfeit.
        forfeited: For each entrant, its games lost other than by play, counted by reason: `time`, `illegal`, or
            `resignation` before its first move.
        voids: The number of games that a fault interrupted, and that were played again.
        cpu_ms_per_turn: Each entrant's milliseconds per turn in this match, or None if it was not timed.
        wall_clock: The entrants, such as programs, whose time per turn is wall-clock time and not CPU time.
    """

    score: float
    pairs: int
    starts: int
    elo: float
    low: float
    high: float
    bound: str | None
    score_elo: float | None
    doctor_advantage: float
    verdict: Verdict
    verdict_reason: Literal["forfeits", "same-player"] | None
    too_few_starts: bool
    pairs_needed: int | None
    normalized_elo: float | None
    normalized_low: float | None
    normalized_high: float | None
    los: float
    pentanomial: list[int]
    sprt: SprtResult | None
    sides: dict[str, dict[str, SideResult]]
    repeats: int
    uncounted: int
    forfeits: int
    forfeited: dict[str, dict[str, int]]
    voids: int
    cpu_ms_per_turn: dict[str, float | None]
    wall_clock: list[str]

    def forfeit_notes(self) -> list[str]:
        """Return a sentence for each entrant that forfeited, which says how often and why."""
        return [
            f"{name} forfeited {listed([_FORFEIT_WORDS[why].format(plural(n, 'game')) for why, n in reasons.items()])}."
            for name, reasons in self.forfeited.items()
        ]

    def sequential_test_command(self) -> str:
        """Return the command that continues this match as an SPRT, for which stopping early is statistically valid."""
        first, second = self.sides
        name = {} if self.tournament == f"{first} v {second}" else {"name": self.tournament}
        return suggestion("match", first, second, sprt=USUAL_SPRT, **name)


def tie_with_itself(name: str, seed: int, first: str, second: str) -> MatchResult:
    """Return the result of a match that needs no games, because both names stand for the same player."""
    return MatchResult(
        tournament=name,
        seed=seed,
        played=0,
        total=0,
        seconds=0.0,
        withdrawn=[],
        score=0.5,
        pairs=0,
        starts=0,
        elo=0.0,
        low=0.0,
        high=0.0,
        bound=None,
        score_elo=0.0,
        doctor_advantage=0.0,
        verdict=Verdict.NOT_BETTER,
        verdict_reason="same-player",
        too_few_starts=False,
        pairs_needed=0,
        normalized_elo=None,
        normalized_low=None,
        normalized_high=None,
        los=0.0,
        pentanomial=[0] * 5,
        sprt=None,
        sides={first: {}, second: {}},
        repeats=0,
        uncounted=0,
        forfeits=0,
        forfeited={},
        voids=0,
        cpu_ms_per_turn={first: None, second: None},
        wall_clock=[],
    )


def match_result(
    summary: TournamentResult, evidence: MatchEvidence, voids: int, cpu: dict[str, float], wall_clock: set[str]
) -> MatchResult:
    """Compute a match's result.

    Args:
        summary: The summary of the call that played it.
        evidence: The games that count, with their test and ratings.
        voids: The number of games that faults interrupted.
        cpu: Each timed entrant's milliseconds per turn in this match.
        wall_clock: The entrants that are timed by the wall clock.
    """
    first, second, test, table = evidence.first, evidence.second, evidence.test, evidence.table
    counted, distinct, verdict = evidence.counted, evidence.distinct, evidence.verdict
    row = next(row for row in table.rows if row.name == first)
    rating, normalized = row.rating, normalized_elo(test.counts, test.starts)
    return MatchResult(
        **vars(summary),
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
        verdict_reason="forfeits" if evidence.is_withheld else None,
        too_few_starts=verdict is Verdict.UNDECIDED and test.lacks_starts,
        pairs_needed=None if evidence.is_withheld else pairs_to_verdict(test, rating),
        normalized_elo=normalized.elo if normalized else None,
        normalized_low=normalized.low if normalized else None,
        normalized_high=normalized.high if normalized else None,
        los=float(table.difference(first, second).chance_positive[0]),
        pentanomial=list(test.counts),
        sprt=_sprt_result(test),
        sides={name: {str(side): _side_result(name, side, distinct) for side in Side} for name in (first, second)},
        repeats=len(counted) - len(distinct),
        uncounted=summary.total - len(counted),
        forfeits=sum(game.reason in FORFEITS for game in distinct),
        forfeited={name: dict(reasons) for name, reasons in evidence.forfeits.items()},
        voids=voids,
        cpu_ms_per_turn={name: cpu.get(name) for name in (first, second)},
        wall_clock=[name for name in (first, second) if name in wall_clock and name in cpu],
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
