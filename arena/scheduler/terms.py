"""A tournament's terms: storing those that its first run asks for, and holding later runs to them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from arena.base.defaults import seed_or_drawn
from arena.base.errors import UsageError
from arena.scheduler.formats import FORMATS, Format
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
    """The terms that a call asks of the tournament `name`. Whatever it leaves out is taken from the stored one."""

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
    """The starting positions that `--openings` and `--setups` ask for, or None if neither is given."""
    by_word = starts.BY_WORD[openings] if openings else None
    if setups and isinstance(by_word, FromBook):
        raise _both_say_where(by_word, option("setups"))
    return FromFiles(setups) if setups else by_word


def _both_say_where(book: FromBook, other: str) -> UsageError:
    return UsageError(f"{book.asked_by} and {other} both say where games start; give one")


def as_asked(store: Store, format: type[Format], terms: Terms, plan: Plan) -> Tournament:
    """The tournament, new or stored, with this format and plan as what was last asked of it. Nothing is stored."""
    tournament = find_matching(store, format, terms)
    if tournament is None:
        seed, holding_games = seed_or_drawn(terms.seed), tournaments.find(store, terms.name)
        tournament = Tournament(
            name=terms.name,
            seed=seed,
            setup_seed=format.setup_seed(seed, plan),
            starts=terms.starts or starts.BY_WORD["dealt" if terms.play_setup else "balanced"],
            play_setup=terms.play_setup,
            same_starts=terms.same_starts,
            former_names=holding_games.former_names if holding_games else (),
        )
    return replace(tournament, format=format.name, sprt=tournament.sprt or terms.sprt, plan=plan)


def find_matching(store: Store, format: type[Format], terms: Terms) -> Tournament | None:
    """The tournament of that name, if it has been started. Raises if it has other terms than those asked for."""
    stored = tournaments.find(store, terms.name)
    if stored is None or stored.format is None:
        return None
    if differences := list(_differences(stored, FORMATS[stored.format], format, terms)):
        how = " and ".join(differences)
        raise ArenaError(f"{terms.name!r} was started with {how}; give this one another {option('name')}")
    return stored


def _differences(stored: Tournament, stored_format: type[Format], format: type[Format], terms: Terms) -> Iterator[str]:
    if format.kind != stored_format.kind:
        yield command(stored_format.kind, db=None)
    if terms.seed not in (None, stored.seed):
        yield f"seed {stored.seed}, not {terms.seed}"
    if terms.starts and not _are_as_asked(stored.starts, terms.starts):
        is_for_files = isinstance(terms.starts, FromFiles) and not isinstance(stored.starts, FromFiles)
        yield f"{stored.starts.asked_by}, not {option('setups')}" if is_for_files else stored.starts.asked_by
    elif terms.play_setup and not stored.play_setup:
        yield f"whole set-ups, not {option('play_setup', True)}"
    if terms.same_starts and not stored.same_starts:
        yield f"starting positions of each pairing's own, not {option('same_openings', True)}"
    if stored.sprt and terms.sprt not in (None, stored.sprt):
        yield f"the bounds {stored.sprt}"


def _are_as_asked(stored: Starts, asked: Starts) -> bool:
    """A word asks for any version of its book, so that a tournament goes on when a newer one is shipped."""
    return stored.asked_by == asked.asked_by if isinstance(asked, FromBook) else stored == asked
