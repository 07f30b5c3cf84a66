"""`HumanGame`: a game in which the caller supplies the moves of one or two human players."""

import queue
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from arena.base.context import Context
from arena.base.events import Event
from arena.entrants import roster
from arena.entrants.execution_settings import prepared_for
from arena.execution.compiling import ensure_compiled
from arena.execution.schedule import Fixture
from arena.execution.types import PlayedFixture, ResolvedEntrant
from arena.human.hints import Hint, hint_for
from arena.human.saving import TOURNAMENT, SavedGame, borrowed_start
from arena.human.seat import HumanSeats
from arena.scheduler.events import GameFinished
from records.db import entrants
from records.record import GameFlags, Record
from referee import ArenaError, Game, IllegalAction, Reason, Side
from referee.support.suggestions import command
from referee.types import SETUP_ACTIONS, Outcome, Position


class HumanGame:
    """A refereed game in which the caller moves for a human player. Create it with `Arena.play`.

    Call `next_update` in a loop. Whenever it returns a `Game`, a person is to move in that position: answer with
    `submit`. Once a person has moved, `next_update` also saves the game to the database, so call it from the thread
    that opened the game.

    Attributes:
        names: The players' names, keyed by side.
        people: The sides that people play. There are two when two people share a keyboard.
        side: The first person's side.
        outcome: The game's result, or None until `next_update` has reported the end.
        has_just_taken_back: Whether no person has moved since the last `take_back`. The front ends then ask before
            they take back another move, so that a repeated click or a held key takes back only one.
    """

    def __init__(self, context: Context, players: dict[Side, ResolvedEntrant], saved: SavedGame) -> None:
        self.names = {side: player.name for side, player in players.items()}
        self.people = [side for side, player in players.items() if not player.is_playable]
        self.side = self.people[0]
        self.outcome: Outcome | None = None
        self.has_just_taken_back = False
        start, by_name = saved.start, {player.name: player for player in players.values()}
        position = Position(start.tiles, start.history)
        fixture = Fixture(self.names[Side.DOCTOR], self.names[Side.PLAGUE], 0, position, start.seed or 0)
        doctor, plague = (players[side].entrant.seat(fixture.seat_seed(side)) for side in Side)
        saved.start = replace(start, doctor=doctor, plague=plague)
        self._saved, self._has_moved = saved, saved.id is not None
        self._latest = start.game()
        """The game including the person's last move, which the referee may not have received yet."""
        self._resignation: Outcome | None = None
        self._due: Game | None = None
        """The position in which a person must move, or None if no person is to move."""
        self._earlier = [game for game in _starts_of_moves(start) if game.to_move in self.people]
        """The position before each move that a person has made, for `take_back`."""
        roster.check_current(context.store, by_name)
        self._store, self._players = context.store, by_name
        self._seats = HumanSeats(fixture, by_name, prepared_for(by_name, context.with_settings(workers=1)))

    @property
    def id(self) -> int | None:
        """The game's id in the database. None until a person has moved, because the game is not stored before that."""
        return self._saved.id

    @property
    def position(self) -> Game:
        """A copy of the game, up to the last move that the referee has accepted."""
        return self._seats.game.copy()

    @property
    def borrowed_start(self) -> Record | None:
        """The starting position, if it was loaded from elsewhere and makes the game unrated. Otherwise None.

        Pass it as `load` to `Arena.play` to start a rematch from the same position.
        """
        return borrowed_start(self._saved.start)

    def next_update(self, timeout: float | None = None) -> Game | Event | None:
        """Save the game if it has changed, and wait for the next update.

        Args:
            timeout: The longest time to wait, in seconds. If None, wait indefinitely.

        Returns:
            A `Game` if a person must move in that position; an `Event`, of which the last is `GameFinished`; or None if
            the timeout expired.

        Raises:
            ArenaError: If the game cannot continue, for example because the opponent keeps failing.
        """
        self._save()
        try:
            update = self._seats.updates.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(update, ArenaError):
            raise update
        if isinstance(update, PlayedFixture):
            self._seats.game = self._latest = Game(self._latest.tiles, update.ended.history)
            self.outcome = Outcome(update.ended.reason, update.ended.winner)
            self._save()
            return GameFinished(self.id, TOURNAMENT, self._saved.start.with_play(self._latest, self.outcome))
        if isinstance(update, Game):
            self._due = self._latest = update.copy()
            self._save()
        return update if isinstance(update, Game | Event) else None

    def submit(self, actions: Sequence[int]) -> None:
        """Play a move for the person who is to move.

        Args:
            actions: All the actions of one turn, or a single action of the set-up.

        Raises:
            IllegalAction: If `actions` is empty or illegal.
            ArenaError: If no person is to move.
        """
        due = self._position_due()
        if not actions:
            raise IllegalAction("a move must have at least one action")
        self._latest = due.after_move(actions)
        self._earlier.append(due)
        self._due, self._has_moved, self.has_just_taken_back = None, True, False
        self._seats.submit(list(actions))

    def resign(self) -> None:
        """Resign for the person who is to move. `next_update` then reports the end of the game.

        Raises:
            ArenaError: If no person is to move.
        """
        self._resignation = Outcome(Reason.RESIGNATION, self._position_due().view().mover.other)
        self._due = None
        self._seats.resign()

    @property
    def can_take_back(self) -> bool:
        """Whether `take_back` is possible: a person is to move, and a person has made an earlier move."""
        return self._due is not None and bool(self._earlier)

    def take_back(self) -> None:
        """Undo the last move that a person made, and any reply to it. `next_update` then returns the earlier position.

        Raises:
            ArenaError: If no person is to move, or there is no move to undo.
        """
        if not self.can_take_back:
            raise ArenaError(
                "there is no move to take back" if self._due else "a move can be taken back only on your turn"
            )
        self._due, self._latest, self.has_just_taken_back = None, self._earlier.pop(), True
        self._seats.go_back_to(self._latest)

    def hint(self, position: Game) -> Hint | None:
        """Search for the best next actions with the built-in `expert`.

        Args:
            position: The position to search, which may be in the middle of a turn.

        Returns:
            The suggested actions and the winning chance, or None if there are fewer than two legal actions.
        """
        return hint_for(position)

    def _position_due(self) -> Game:
        if self._due is None:
            raise ArenaError("it is not a human player's turn; wait for `next_update` to give a position")
        return self._due

    def _save(self) -> None:
        """Store the game and its players, once a person has moved. Until then, nothing is stored."""
        if self._has_moved:
            if self.id is None:
                roster.enrol(self._store, self._players)
            self._saved.save(self._latest, self.outcome or self._resignation or self._latest.outcome)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with self._seats:
                yield
        finally:
            self._save()


def _starts_of_moves(record: Record) -> list[Game]:
    """Return the position at the start of each move that the players chose, leaving out any given set-up or opening."""
    given = record.opening or (0 if GameFlags.PLAYED_SETUP in record.kind else SETUP_ACTIONS)
    positions = (Game(record.tiles, record.history[:ply]) for ply in range(given, len(record.history)))
    return [game for game in positions if game.ply == given or game.turn == 0 or not game.is_mid_turn]


@contextmanager
def open_game(
    context: Context, players: dict[Side, ResolvedEntrant], loaded: Record | None, seed: int | None
) -> Iterator[HumanGame]:
    """Start a game with at least one human player, and stop it when the `with` block ends.

    Args:
        context: The call's database, event handler and execution options.
        players: The entrant on each side, as `choose_players` returns them.
        loaded: An unfinished game to continue from, or None to start from an empty board.
        seed: The seed for the tiles and the opponent's randomness. If None, a resumed game keeps its seed, and a new
            game draws one.

    Raises:
        ArenaError: If `loaded` is already finished.
    """
    if loaded and loaded.outcome:
        raise ArenaError(
            f"that game is over ({loaded.outcome}) and cannot be continued; use {command('show')} to view it"
        )
    ensure_compiled(context.emit, with_tactics=True)
    with ExitStack() as locks:
        for player in players.values():
            locks.enter_context(context.store.sharing(entrants.lock_name(player.name)))
        names = {side: player.name for side, player in players.items()}
        game = HumanGame(context, players, SavedGame(context.store, locks, names, loaded, seed))
        with game._running():
            yield game
