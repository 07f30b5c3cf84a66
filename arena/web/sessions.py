"""Play sessions: the games that people are playing in the browser.

Each session plays its game through `Arena.play`, as the terminal does, in its own thread.
"""

import datetime
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from arena.api import Library
from arena.execution.events import Fault
from arena.human.controls import MoveEditor
from arena.human.game import HumanGame
from arena.scheduler.events import GameFinished
from arena.web.position_state import position_state
from arena.web.replays import result_of
from arena.web.short_names import ShortNames
from records import Record
from referee import ArenaError, Game, Side
from referee.support.errors import one_line

MAX_OPEN_GAMES = 4
"""The limit on simultaneous games, each of which needs a referee process and a worker process.

Starting a game beyond the limit closes the game that has been idle longest.
"""
IDLE_SECONDS = 30 * 60
_MAX_REMEMBERED = 200


@dataclass(frozen=True, slots=True)
class GameOptions:
    """The settings of a game in the browser.

    Attributes:
        opponent: The opposing entrant's name.
        side: The person's side.
        name: The person's name, or None for the default.
        start: The starting position. If None, the players make the set-up themselves.
        stored_as: The id of the stored unfinished game that is being resumed, if any.
    """

    opponent: str
    side: Side
    name: str | None
    start: Record | None
    stored_as: int | None = None


class PlaySession:
    """One game in the browser, from the start-up of its processes until it ends or is abandoned. It is thread-safe.

    The game's state has a version number, which increases with every change. Each command passes the version that its
    page was showing, and raises `ArenaError` if that is out of date. A stale browser tab therefore cannot act on a
    position that the person has not seen.
    """

    def __init__(self, arena: Library, options: GameOptions, short: ShortNames) -> None:
        self._short = short
        self.options, self.used_at, self.opened_at = options, time.monotonic(), datetime.datetime.now()
        self.rematch: str | None = None
        """The token of this game's rematch session, kept so that a second click does not start another rematch."""
        self._version = 0
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._human: HumanGame | None = None
        self._game = options.start.game() if options.start else None
        self._editor: MoveEditor | None = None
        self._result: str | None = None
        self._problem = ""
        self._thread = threading.Thread(target=copy_context().run, args=(self._run, arena))
        self._thread.start()

    @property
    def is_open(self) -> bool:
        return self._thread.is_alive() and self._result is None

    @property
    def stored_as(self) -> int | None:
        """The game's id in the database, or None if it has not been stored yet."""
        return self._human.id if self._human else self.options.stored_as

    @property
    def turn(self) -> int:
        """The number of the turn in progress, or 0 during the set-up."""
        return self._game.turn if self._game else 0

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def state(self) -> dict[str, Any]:
        """Return the JSON state that `play.js` displays."""
        with self._lock:
            human, game = self._human, self._game
            return (position_state(game, self._editor) if game else {}) | {
                "version": self._version,
                "names": [self._short(human.names[side]) for side in Side] if human else None,
                "side": str(self.options.side),
                "result": self._result,
                "won": bool(human and human.outcome and human.outcome.winner is self.options.side),
                "isOpen": self.is_open,
                "storedAs": self.stored_as,
                "canTakeBack": bool(self._editor and human and human.can_take_back),
                "hasJustTakenBack": bool(human and human.has_just_taken_back),
                "problem": self._problem,
            }

    def position(self, version: int) -> Game:
        """Return a copy of the position in which the person must choose the next action."""
        with self._lock:
            return self._due(version)[1].game.copy()

    def play(self, version: int, action: int) -> None:
        """Add an action to the person's move, and submit the move once it is complete."""
        with self._changing(version) as (human, editor):
            editor.play(action)
            if editor.is_complete:
                human.submit(editor.actions)
                self._game, self._editor = editor.game, None

    def undo(self, version: int) -> None:
        """Undo the last choice within the move in progress."""
        with self._changing(version) as (_, editor):
            editor.cancel()

    def take_back(self, version: int) -> None:
        """Undo the person's last complete move, and the opponent's reply."""
        with self._changing(version) as (human, _):
            human.take_back()
            self._editor = None

    def resign(self, version: int) -> None:
        with self._changing(version) as (human, _):
            human.resign()
            self._editor = None

    @contextmanager
    def _changing(self, version: int) -> Iterator[tuple[HumanGame, MoveEditor]]:
        """Hold the lock while a command changes the game, and increase the version if the command succeeds."""
        with self._lock:
            yield self._due(version)
            self._version += 1

    def _due(self, version: int) -> tuple[HumanGame, MoveEditor]:
        """Return the game and the move in progress. Raise `ArenaError` if `version` is stale or the opponent is to
        move.
        """
        if version != self._version:
            raise ArenaError(
                "the game was continued in another tab, so your command was ignored; this is the current position"
            )
        if self._human is None or self._editor is None:
            raise ArenaError("it is not your move")
        self.used_at = time.monotonic()
        return self._human, self._editor

    def _run(self, arena: Library) -> None:
        options = self.options
        try:
            with arena.play(options.opponent, side=options.side.value, load=options.start, name=options.name) as human:
                self._human, self._game = human, human.position
                while human.outcome is None and self._should_continue():
                    with self._lock:
                        self._apply_update(human.next_update(timeout=0))
                    time.sleep(0.02)
        except Exception as error:
            self._problem = one_line(error)
        finally:
            self._editor = None

    def _should_continue(self) -> bool:
        """Return False once the session is being closed, has been idle too long, or the main thread has ended.

        Without the last check, the exiting interpreter would keep waiting for this session's thread.
        """
        is_idle = time.monotonic() > self.used_at + IDLE_SECONDS
        return not (self._closing.is_set() or is_idle) and threading.main_thread().is_alive()

    def _apply_update(self, update: object) -> None:
        """Apply one update from `HumanGame.next_update` to the session's state."""
        if isinstance(update, Game | GameFinished):
            self._version += 1
        if isinstance(update, Game):
            self._game, self._editor, self._problem = update, MoveEditor(update, autoplay=True), ""
        elif isinstance(update, GameFinished):
            self._game, self._editor = update.record.game(), None
            self._result = self._short(result_of(update.record))
        elif isinstance(update, Fault):
            self._problem = str(update)


class PlaySessions:
    """The server's play sessions, each identified by an unguessable random token."""

    def __init__(self, arena: Library) -> None:
        self._arena, self._lock = arena, threading.Lock()
        self._sessions: dict[str, PlaySession] = {}

    def start(self, options: GameOptions, short: ShortNames, rematch_of: PlaySession | None = None) -> str:
        """Start a session, and return its token.

        If an open session is already playing the same stored game, or the rematch of `rematch_of`, return that
        session's token instead.
        """
        with self._lock:
            for token, session in self.open_games():
                is_same_game = options.stored_as is not None and session.stored_as == options.stored_as
                if is_same_game or (rematch_of and rematch_of.rematch == token):
                    return token
            for _, session in self.open_games()[MAX_OPEN_GAMES - 1 :]:
                session.close()
            for token in [token for token, session in self._sessions.items() if not session.is_open][:-_MAX_REMEMBERED]:
                del self._sessions[token]
            self._sessions[token := secrets.token_urlsafe(12)] = PlaySession(self._arena, options, short)
            if rematch_of:
                rematch_of.rematch = token
        return token

    def find(self, token: str) -> PlaySession | None:
        return self._sessions.get(token)

    def open_games(self) -> list[tuple[str, PlaySession]]:
        """Return (token, session) for each game in progress, the most recently used first."""
        return sorted(
            (item for item in list(self._sessions.items()) if item[1].is_open), key=lambda item: -item[1].used_at
        )

    def close(self) -> None:
        for session in list(self._sessions.values()):
            session.close()
