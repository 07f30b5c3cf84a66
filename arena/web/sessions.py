"""Games that people are playing in the browser. Each runs as `arena play` does, in a thread of its own."""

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
from arena.web.positions import position_state
from arena.web.replays import result_of
from arena.web.short_names import ShortNames
from records import Record
from referee import ArenaError, Game, Side
from referee.support.errors import one_line

MAX_OPEN_GAMES = 4
"""Each open game has a referee and a worker. Starting one more closes the one that has been idle longest."""
IDLE_SECONDS = 30 * 60
_MAX_REMEMBERED = 200


@dataclass(frozen=True, slots=True)
class GameOptions:
    """Who plays which side, and from where. Without a `start`, the players make the set-up."""

    opponent: str
    side: Side
    name: str | None
    start: Record | None
    start_kind: str
    """The form's choice of start, `dealt`, `balanced` or `setup`, which a rematch uses again."""
    stored_as: int | None = None
    """The id of the unfinished game that it goes on with."""


class PlaySession:
    """One game, from before its processes have started until it is over or left. Any thread may call its methods."""

    def __init__(self, arena: Library, options: GameOptions, short: ShortNames) -> None:
        self._short = short
        self.options, self.used_at = options, time.monotonic()
        self.rematch: str | None = None
        """The token of its rematch, so that a second click does not start another."""
        self._version = 0
        """It counts every change. A command names the version that its page showed, and acts on no other."""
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
        return self._human.id if self._human else self.options.stored_as

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def state(self) -> dict[str, Any]:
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
                "problem": self._problem,
            }

    def position(self, version: int) -> Game:
        """Where the person is to choose now."""
        with self._lock:
            return self._due(version)[1].game.copy()

    def play(self, version: int, action: int) -> None:
        with self._changing(version) as (human, editor):
            editor.play(action)
            if editor.is_complete:
                human.submit(editor.actions)
                self._game, self._editor = editor.game, None

    def undo(self, version: int) -> None:
        with self._changing(version) as (_, editor):
            editor.cancel()

    def take_back(self, version: int) -> None:
        with self._changing(version) as (human, _):
            human.take_back()
            self._editor = None

    def resign(self, version: int) -> None:
        with self._changing(version) as (human, _):
            human.resign()
            self._editor = None

    @contextmanager
    def _changing(self, version: int) -> Iterator[tuple[HumanGame, MoveEditor]]:
        with self._lock:
            yield self._due(version)
            self._version += 1

    def _due(self, version: int) -> tuple[HumanGame, MoveEditor]:
        if version != self._version:
            raise ArenaError("the game had gone on in another tab, so that was not done; this is how it stands now")
        if self._human is None or self._editor is None:
            raise ArenaError("it is not your move")
        self.used_at = time.monotonic()
        return self._human, self._editor

    def _run(self, arena: Library) -> None:
        options = self.options
        try:
            with arena.play(options.opponent, side=options.side.value, load=options.start, name=options.name) as human:
                self._human, self._game = human, human.position
                while human.outcome is None and self._is_wanted():
                    with self._lock:
                        self._take(human.next_update(timeout=0))
                    time.sleep(0.02)
        except Exception as error:
            self._problem = one_line(error)
        finally:
            self._editor = None

    def _is_wanted(self) -> bool:
        """Whether the game should go on. It must not once the program is ending, which would wait for this thread."""
        is_idle = time.monotonic() > self.used_at + IDLE_SECONDS
        return not (self._closing.is_set() or is_idle) and threading.main_thread().is_alive()

    def _take(self, update: object) -> None:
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
    """The sessions by their tokens, which cannot be guessed."""

    def __init__(self, arena: Library) -> None:
        self._arena, self._lock = arena, threading.Lock()
        self._sessions: dict[str, PlaySession] = {}

    def start(self, options: GameOptions, short: ShortNames, rematch_of: PlaySession | None = None) -> str:
        """The token of a new session, or of the one that has this game or this rematch open already."""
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
        """The open sessions with their tokens, the most recently used first."""
        return sorted(
            (item for item in list(self._sessions.items()) if item[1].is_open), key=lambda item: -item[1].used_at
        )

    def close(self) -> None:
        for session in list(self._sessions.values()):
            session.close()
