"""Stepping through a record."""

from itertools import accumulate

from rich.text import Text
from textual import events

from arena.terminal.layout import BoardApp
from arena.terminal.wording import last_move, spell
from arena.text import describe_record
from records import Record
from referee import Game
from referee.types import SETUP_ACTIONS

_KEYS = "←→ turn   ↑↓ action   Home End   q quit"


class ReplayApp(BoardApp):
    """Shows a record, and steps through it by turn or by action."""

    def __init__(self, record: Record) -> None:
        super().__init__()
        self._record = record
        self.ply = len(record.history)
        self._turn_starts = [
            0,
            *(ply for ply in accumulate(record.turn_lengths, initial=SETUP_ACTIONS) if ply <= self.ply),
        ]
        if record.game().is_mid_turn:
            self._turn_starts.pop()

    def on_mount(self) -> None:
        self._show()

    def on_key(self, event: events.Key) -> None:
        last = len(self._record.history)
        later = min((ply for ply in self._turn_starts if ply > self.ply), default=last)
        earlier = max((ply for ply in self._turn_starts if ply < self.ply), default=0)
        targets = {
            ("right", "l", "d", "space"): later,
            ("left", "h", "a"): earlier,
            ("down", "j", "s"): min(last, self.ply + 1),
            ("up", "k", "w"): max(0, self.ply - 1),
            ("home",): 0,
            ("end",): last,
        }
        if event.key in ("q", "escape", "ctrl+c"):
            self.exit()
        self.ply = next((ply for keys, ply in targets.items() if event.key in keys), self.ply)
        self._show()

    def _show(self) -> None:
        record = self._record
        game = Game(record.tiles, record.history[: self.ply])
        began = max(ply for ply in self._turn_starts if ply <= self.ply)
        state = str(game.outcome) if game.to_move is None else f"{game.to_move.title()} to move"
        is_mid_turn = game.turn > 0 and began < self.ply
        words = [
            Text(f"{f'Turn {game.turn}' if game.turn else 'Set-up'}: {state}", "bold"),
            Text(f"Action {self.ply} of {len(record.history)}"),
            Text(f"So far: {spell(game.history[began:])}" if is_mid_turn else last_move(game)),
        ]
        self.draw(describe_record(record), game.view(), words, _KEYS)
