"""A tournament's specification: storing it the first time, and holding later runs to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from arena.defaults import seed_or_drawn
from arena.errors import UsageError
from arena.execution.schedule import derived_seed
from arena.scheduler import books
from records import tournaments
from records.store import Store
from records.tournaments import Plan, SprtBounds, Tournament
from referee.errors import ArenaError
from referee.runtime.wording import command, option
from referee.types import Position


@dataclass(frozen=True, slots=True)
class TournamentSpec:
    """The terms that a call asks for. Whatever it leaves out is taken from the stored tournament."""

    name: str
    seed: int | None = None
    setups: tuple[Position, ...] | None = None
    play_setup: bool = False
    sprt: SprtBounds | None = None
    is_match: bool = False
    openings: str | None = None
    """`balanced` or `dealt`."""
    openings_if_new: str | None = None
    """The same, but only as the default for a tournament that has not been started."""

    def __post_init__(self) -> None:
        if self.openings in books.NEWEST and (self.setups or self.play_setup):
            other = option("setups") if self.setups else option("play_setup", True)
            raise UsageError(f"{option('openings', self.openings)} and {other} both say where games start; give one")


def get_or_create(store: Store, spec: TournamentSpec, plan: Plan) -> Tournament:
    """The stored tournament, with `plan` as what was last asked of it."""
    with store.transaction():
        stored = find_matching(store, spec)
        if stored is None:
            seed = seed_or_drawn(spec.seed)
            book = books.NEWEST.get(spec.openings or spec.openings_if_new or "")
            setup_seed = derived_seed(seed, spec.name, bits=63) if spec.is_match else seed
            stored = Tournament(spec.name, seed, setup_seed, spec.setups, spec.play_setup, book=book)
            if imported := tournaments.find(store, spec.name):
                stored = replace(stored, former_names=imported.former_names)
        tournament = replace(stored, sprt=stored.sprt or spec.sprt, plan=plan)
        tournaments.save(store, tournament)
    return tournament


def find_matching(store: Store, spec: TournamentSpec) -> Tournament | None:
    """The tournament of that name, if it has been started. Raises if it has other terms than `spec` asks for."""
    stored = tournaments.find(store, spec.name)
    if stored is None or stored.seed is None:
        return None
    if differences := list(_differences(stored, spec)):
        how = " and ".join(differences)
        raise ArenaError(f"{spec.name!r} was started with {how}; give this one another {option('name')}")
    return stored


def _differences(stored: Tournament, spec: TournamentSpec) -> Iterator[str]:
    if spec.is_match != stored.is_match:
        yield command("match" if stored.is_match else "tournament")
    if spec.seed not in (None, stored.seed):
        yield f"seed {stored.seed}, not {spec.seed}"
    if spec.setups not in (None, stored.setups):
        if stored.setups:
            yield f"other set-ups ({len(stored.setups)} from files)"
        elif not stored.book:
            yield f"set-ups drawn from its seed, not {option('setups')}"
    word = stored.book and stored.book.rpartition("-")[0]
    if word and (spec.openings not in (None, word) or spec.setups or spec.play_setup):
        yield option("openings", word)
    elif not word and spec.openings in books.NEWEST:
        yield f"other starting positions than {option('openings', spec.openings)}"
    elif spec.play_setup and not stored.play_setup:
        yield f"dealt set-ups, not {option('play_setup', True)}"
    if stored.sprt and spec.sprt not in (None, stored.sprt):
        yield f"the bounds {stored.sprt}"
