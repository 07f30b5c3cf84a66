"""One game with a person in it: who plays, from where, and storing it afterwards."""

import datetime
import getpass
import queue
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from arena.base.context import Context
from arena.base.defaults import seed_or_drawn
from arena.base.errors import UsageError
from arena.base.events import Event
from arena.entrants import roster
from arena.entrants.kinds import NameOnlyEntrant, kind_of
from arena.entrants.registering import check_free_name
from arena.entrants.run_settings import prepared_for
from arena.execution.compiling import ensure_compiled
from arena.execution.schedule import Fixture
from arena.execution.types import PlayedFixture, ResolvedEntrant
from arena.human.hints import Hint, hint_for
from arena.human.seat import HumanSeats
from arena.scheduler.events import GameFinished
from records import entrants, games
from records.entrants import Entrant, EntrantKind
from records.record import GameFlags, Record
from records.store import Store
from referee import ArenaError, Game, IllegalAction, Side, random_setup
from referee.runtime.wording import command
from referee.types import SETUP_ACTIONS, Outcome, Position

TOURNAMENT = "people"


class HumanGame:
    """A game that the referee runs, in which the caller moves for a person. `Arena.play` gives one.

    Take each `next_update`. Where it is a `Game`, a person is to move there: answer with `submit`.
    """

    def __init__(self, context: Context, players: dict[Side, ResolvedEntrant], start: Position, seed: int) -> None:
        self.names = {side: player.name for side, player in players.items()}
        self.side = next(iter(players))
        """The first person's."""
        self.id: int | None = None
        """The stored game's, once it is over or has been left."""
        self.outcome: Outcome | None = None
        self._store, self._entrants = context.store, {player.name: player for player in players.values()}
        self._fixture = Fixture(self.names[Side.DOCTOR], self.names[Side.PLAGUE], 0, start, seed)
        self._flags = GameFlags.PERSON
        if len(start.history) < SETUP_ACTIONS:
            self._flags |= GameFlags.PLAYED_SETUP
        self._date = datetime.date.today().isoformat()
        self._due: Game | None = None
        self._earlier: list[Game] = []
        roster.enrol(context.store, self._entrants)
        settings = prepared_for(self._entrants, context.with_settings(workers=1)).settings
        self._seats = HumanSeats(self._fixture, self._entrants, settings)

    @property
    def position(self) -> Game:
        """A copy of the game, as far as the referee has accepted it."""
        return self._seats.game.copy()

    def next_update(self, timeout: float | None = None) -> Game | Event | None:
        """A position in which a person must move, or an event. The last is `GameFinished`. None after `timeout`.

        Raises `ArenaError` if the game cannot go on, as when the opponent keeps failing.
        """
        try:
            update = self._seats.updates.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(update, ArenaError):
            raise update
        if isinstance(update, PlayedFixture):
            record = update.record(self._entrants, TOURNAMENT, self._date, self._flags)
            self._seats.game, self.outcome = record.game(), record.outcome
            return GameFinished(self._save(record), TOURNAMENT, record)
        if isinstance(update, Game):
            self._due = update.copy()
        return update if isinstance(update, Game | Event) else None

    def submit(self, actions: Sequence[int]) -> None:
        """Make a move: the actions of one turn, or one action of the set-up. Raises `IllegalAction`."""
        if self._due is None:
            raise ArenaError("no person is to move; wait for `next_update` to give a position")
        if not actions:
            raise IllegalAction("a move has at least one action")
        self._due.after_move(actions)
        self._earlier.append(self._due)
        self._due = None
        self._seats.submit(list(actions))

    @property
    def can_take_back(self) -> bool:
        return self._due is not None and bool(self._earlier)

    def take_back(self) -> None:
        """Undo the last move that a person made, and any reply. `next_update` then gives that position again."""
        if not self.can_take_back:
            raise ArenaError(
                "there is no move to take back" if self._due else "a move can be taken back only on your turn"
            )
        self._due = None
        self._seats.go_back_to(self._earlier.pop())

    def hint(self, position: Game) -> Hint | None:
        """The best next actions there, or None if there is only one."""
        return hint_for(position)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with self._seats:
                yield
        finally:
            if self.id is None:
                doctor, plague = (self._entrants[self.names[s]].entrant.seat(self._fixture.seat_seed(s)) for s in Side)
                details = {"event": TOURNAMENT, "date": self._date, "kind": self._flags}
                self._save(Record.of(self._seats.game, doctor=doctor, plague=plague, **details))

    def _save(self, record: Record) -> int:
        (self.id,) = games.add(self._store, TOURNAMENT, [record])
        assert self.id is not None
        return self.id


@contextmanager
def open_game(
    context: Context, players: dict[Side, ResolvedEntrant], loaded: Record | None, seed: int | None
) -> Iterator[HumanGame]:
    """However the block ends, the game is stored, finished or not."""
    if loaded and loaded.outcome:
        raise ArenaError(f"that game is over ({loaded.outcome}); {command('show')} steps through it")
    ensure_compiled(context.emit, with_tactics=True)
    seed = seed_or_drawn(seed)
    start = Position(loaded.tiles, loaded.history) if loaded else Position(random_setup(seed).tiles)
    with ExitStack() as stack:
        for player in players.values():
            stack.enter_context(context.store.sharing(entrants.lock_name(player.name)))
        game = HumanGame(context, players, start, seed)
        with game._running():
            yield game


def choose_players(
    store: Store, opponent: str, side: str | None, name: str | None, friend: str | None, loaded: Record | None
) -> dict[Side, ResolvedEntrant]:
    person = _person(store, name or _login())
    own = Side(side or (Side.PLAGUE if loaded and loaded.plague.name == person.name else Side.DOCTOR))
    if friend or (opponent == "human" and not _is_playable(store, opponent)):
        other = _person(store, friend or "friend")
    else:
        other = roster.resolve(store, opponent)
    if other.name == person.name:
        raise UsageError("the two people need different names")
    return {own: person, own.other: other}


def check_persons_name(store: Store | None, name: str) -> None:
    if _is_playable(store, check_free_name(name)):
        raise UsageError(f"{name!r} is an entrant's name, so a person cannot have it; give another")


def _is_playable(store: Store | None, name: str) -> bool:
    known = entrants.find(store, name) if store else None
    return known is not None and kind_of(known).is_playable


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "you"


def _person(store: Store, name: str) -> ResolvedEntrant:
    check_persons_name(store, name)
    return NameOnlyEntrant(Entrant(name, EntrantKind.PERSON))
