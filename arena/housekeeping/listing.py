"""The tournaments, with how far each has got."""

from dataclasses import dataclass

from arena.ratings.sprt import SequentialTest
from arena.results import Result
from arena.scheduler.match_result import MatchResult, count_game, match_games, match_result
from arena.scheduler.pairings import pairings_of
from arena.scheduler.result import TournamentResult
from records import cpu_times, games, tournaments
from records.store import Store
from records.tournaments import Tournament

Counts = dict[tuple[str, str], tuple[int, int]]


@dataclass(frozen=True, kw_only=True)
class TournamentInfo(Result):
    """A tournament or match, as `tournaments` lists it."""

    name: str
    kind: str
    """`tournament`, `match`, or `collection` for imported games and people's."""
    entrants: list[str]
    games: int
    due: int | None
    """How many more it takes to finish what was last asked. None if that is unknown, as until a test decides."""
    starts: str | None
    """`dealt`, `played set-up`, a book such as `balanced-1`, or a number of given set-ups."""
    seed: int | None
    verdict: str | None
    """A match's, for its first entrant."""
    last_activity: str | None
    """When it last got a game, in UTC."""
    running: bool


def list_tournaments(store: Store) -> list[TournamentInfo]:
    counts = games.counts_by_seating(store)
    return [describe(store, each, counts.get(each.name, {})) for each in tournaments.every_tournament(store)]


def describe(store: Store, tournament: Tournament, counts: Counts) -> TournamentInfo:
    names = entrants_of(tournament, counts)
    match = stored_match(store, tournament, names, counts)
    is_decided = bool(match and tournament.sprt and match.verdict != "undecided")
    return TournamentInfo(
        name=tournament.name,
        kind="collection" if tournament.seed is None else "match" if tournament.is_match else "tournament",
        entrants=names,
        games=sum(total for total, _ in counts.values()),
        due=0 if is_decided or tournament.seed is None else _games_due(tournament, counts),
        starts=_starts(tournament),
        seed=tournament.seed,
        verdict=str(match.verdict) if match else None,
        last_activity=tournament.last_played,
        running=store.is_running(tournaments.lock_name(tournament.name)),
    )


def entrants_of(tournament: Tournament, counts: Counts) -> list[str]:
    """Those last asked for, in that order, and then any others that have games in it."""
    played = sorted(
        {name for seats in counts for name in seats}, key=lambda name: not tournament.name.startswith(f"{name} v ")
    )
    return list(dict.fromkeys([*(tournament.plan.entrants if tournament.plan else ()), *played]))


def stored_match(store: Store, tournament: Tournament, names: list[str], counts: Counts) -> MatchResult | None:
    """What `match` would say of the games so far. None if it is not a match, or has no whole pair."""
    if not tournament.is_match or len(names) < 2 or (names[0], names[1]) not in counts:
        return None
    first, second = names[:2]
    played, test = match_games(store, tournament.name, first, second), SequentialTest(tournament.sprt)
    for game in played:
        count_game(test, first, game)
    if not (counted := [game for game in played if (game.number or 0) < test.next_number]):
        return None
    run = TournamentResult(
        tournament=tournament.name, seed=tournament.seed or 0, played=0, total=len(played), seconds=0, withdrawn=[]
    )
    return match_result(run, first, second, counted, test, 0, cpu_times.ms_per_turn(store, tournament.name))


def _games_due(tournament: Tournament, counts: Counts) -> int | None:
    if (plan := tournament.plan) is None:
        return None
    seatings = [seats for pairing in pairings_of(plan) for seats in (pairing, pairing[::-1])]
    due = sum(max(0, plan.pairs - counts.get(seats, (0, 0))[1]) for seats in seatings)
    return None if due and (plan.target_error or tournament.sprt) else due


def _starts(tournament: Tournament) -> str | None:
    if tournament.seed is None:
        return None
    if tournament.play_setup:
        return "played set-up"
    return tournament.book or (f"{len(tournament.setups):,} given" if tournament.setups else "dealt")
