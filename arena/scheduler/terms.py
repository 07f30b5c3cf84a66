"""A tournament's *terms*: the settings that cannot change, such as its seed and starting positions.

They are stored when the tournament is first played, and a later call that continues it must agree with them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from arena.base.defaults import seed_or_drawn
from arena.base.errors import UsageError
from arena.scheduler.kinds import KINDS, TournamentKind
from arena.scheduler.options import Openings
from records.db import tournaments
from records.db.database import Store
from records.db.tournaments import Plan, SprtBounds, Tournament
from records.openings import starts
from records.openings.starts import FromBook, FromFiles, Starts
from referee.support.errors import ArenaError
from referee.support.suggestions import command, option
from referee.types import Position


@dataclass(frozen=True, slots=True)
class Terms:
    """The unchangeable settings, such as the seed, that a call requests for the tournament `name`.

    Any that are left as None come from the stored tournament.
    """

    name: str
    seed: int | None = None
    starts: Starts | None = None
    play_setup: bool = False
    sprt: SprtBounds | None = None
    same_starts: bool = False
    """Whether every pairing plays the same starting positions."""

    def __post_init__(self) -> None:
        if isinstance(self.starts, FromBook) and self.play_setup:
            raise _both_say_where(self.starts, option("play_setup", True))


def asked_starts(openings: Openings | None, setups: tuple[Position, ...] | None = None) -> Starts | None:
    """Return the starting positions that `--openings` and `--setups` request, or None if neither is given."""
    by_word = starts.BY_WORD[openings] if openings else None
    if setups and isinstance(by_word, FromBook):
        raise _both_say_where(by_word, option("setups"))
    return FromFiles(setups) if setups else by_word


def _both_say_where(book: FromBook, other: str) -> UsageError:
    return UsageError(f"{book.asked_by} and {other} both say where games start; give one")


def as_asked(store: Store, kind: type[TournamentKind], terms: Terms, plan: Plan) -> Tournament:
    """Return the stored tournament, or a new one, with the requested kind, entrants and amount of play.

    Nothing is stored.
    """
    tournament = find_matching(store, kind, terms)
    if tournament is None:
        seed, holding_games = seed_or_drawn(terms.seed), tournaments.find(store, terms.name)
        tournament = Tournament(
            name=terms.name,
            seed=seed,
            setup_seed=kind.setup_seed(seed, plan),
            starts=terms.starts or starts.BY_WORD["dealt" if terms.play_setup else "balanced"],
            play_setup=terms.play_setup,
            same_starts=terms.same_starts,
            former_names=holding_games.former_names if holding_games else (),
        )
    return replace(tournament, format=kind.name, sprt=tournament.sprt or terms.sprt, plan=plan)


def find_matching(store: Store, kind: type[TournamentKind], terms: Terms) -> Tournament | None:
    """Return the stored tournament of the requested name, or None if it has not been started.

    Raises:
        ArenaError: If its stored settings differ from the requested ones.
    """
    stored = tournaments.find(store, terms.name)
    if stored is None or stored.format is None:
        return None
    if differences := list(_differences(stored, KINDS[stored.format], kind, terms)):
        how = " and ".join(differences)
        raise ArenaError(f"{terms.name!r} was started with {how}; to use other settings, give another {option('name')}")
    return stored


def _differences(
    stored: Tournament, stored_kind: type[TournamentKind], kind: type[TournamentKind], terms: Terms
) -> Iterator[str]:
    """Yield a phrase for each stored setting of a tournament that differs from the request.

    Each phrase, such as "seed 1, not 2", completes an error message that says the tournament "was started with" it.
    """
    if kind.command != stored_kind.command:
        yield command(stored_kind.command, db=None)
    if terms.seed not in (None, stored.seed):
        yield f"seed {stored.seed}, not {terms.seed}"
    if terms.starts and not _are_as_asked(stored.starts, terms.starts):
        is_for_files = isinstance(terms.starts, FromFiles) and not isinstance(stored.starts, FromFiles)
        yield f"{stored.starts.asked_by}, not {option('setups')}" if is_for_files else stored.starts.asked_by
    elif terms.play_setup and not stored.play_setup:
        yield f"whole set-ups, not {option('play_setup', True)}"
    if terms.same_starts and not stored.same_starts:
        yield f"different starting positions for each pairing, not {option('same_openings', True)}"
    if stored.sprt and terms.sprt not in (None, stored.sprt):
        yield f"the bounds {stored.sprt}"


def _are_as_asked(stored: Starts, asked: Starts) -> bool:
    """Return whether stored starting positions match a request. `balanced` matches any version of the opening book."""
    return stored.asked_by == asked.asked_by if isinstance(asked, FromBook) else stored == asked
