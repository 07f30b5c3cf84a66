"""What a match found, worked out from its games."""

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
    verdict_reason: Literal["forfeits", "same-player"] | None
    """`forfeits` if it is undecided because the first entrant's lead comes from the second's forfeits; `same-player`
    if it is not better because both have the same weights and search. None if play gave the verdict."""
    too_few_starts: bool
    """Whether it is undecided while its starting positions keep coming back, so that it needs more of those."""
    pairs_needed: int | None
    """About how many more a verdict needs: 0 if there is one, and None if the games so far give no estimate. For a
    match of fixed length this sizes a new one: extending a match until it turns significant inflates its error rate."""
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
    forfeited: dict[str, dict[str, int]]
    """By entrant, the games that it lost other than by play: by `time`, by `illegal` moves, or by a `resignation`
    before its first move."""
    voids: int
    cpu_ms_per_turn: dict[str, float | None]
    """By entrant, as measured in this match. None for one that the arena does not host."""

    def forfeit_notes(self) -> list[str]:
        """Return a sentence for each entrant that forfeited, which says how often and why."""
        return [
            f"{name} forfeited {listed([_FORFEIT_WORDS[why].format(plural(n, 'game')) for why, n in reasons.items()])}."
            for name, reasons in self.forfeited.items()
        ]

    def sequential_test_command(self) -> str:
        """Return the command that goes on with this match as a sequential test, which may stop whenever it likes."""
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
    )


def match_result(run: TournamentResult, evidence: MatchEvidence, voids: int, cpu: dict[str, float]) -> MatchResult:
    """Return what a match's games show. `cpu` has each hosted entrant's milliseconds a turn in this match."""
    first, second, test, table = evidence.first, evidence.second, evidence.test, evidence.table
    counted, distinct, verdict = evidence.counted, evidence.distinct, evidence.verdict
    row = next(row for row in table.rows if row.name == first)
    rating, normalized = row.rating, normalized_elo(test.counts, test.starts)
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
        uncounted=run.total - len(counted),
        forfeits=sum(game.reason in FORFEITS for game in distinct),
        forfeited={name: dict(reasons) for name, reasons in evidence.forfeits.items()},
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
