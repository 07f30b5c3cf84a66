"""The Textual app for stepping through a recorded game in the terminal."""

from itertools import accumulate

from rich.text import Text
from textual import events

from arena.base.text import describe_record
from arena.games.analysis import AnalysedTurn, Analysis
from arena.games.commentary import describe_forfeit
from arena.games.notation import describe_turn
from arena.terminal.layout import BoardApp
from arena.terminal.wording import last_move, turn_title
from players.tactics.actions import start_of_turn
from records import Record
from records.files.writing import printable
from referee import Game
from referee.types import SETUP_ACTIONS

_KEYS = "←→ turn   ↑↓ action   Home End   q quit"
_ANALYSIS_KEYS = "←→ turn   ↑↓ action   n next mistake   b best turn   Home End   q quit"


class ReplayApp(BoardApp):
    """The Textual app that steps through a recorded game, by turn or by action.

    It opens at the final position, or at the deciding turn if it is given an analysis that names one.
    """

    def __init__(self, record: Record, analysis: Analysis | None = None) -> None:
        super().__init__()
        self._record, self._analysis = record, analysis
        self._shows_best = False
        self.ply = len(record.history)
        self._turn_starts = [
            0,
            *(ply for ply in accumulate(record.turn_lengths, initial=SETUP_ACTIONS) if ply <= self.ply),
        ]
        if record.game().is_mid_turn:
            self._turn_starts.pop()
        # The analysed turns, keyed by the ply at which each ends.
        self._analysed = dict(zip(self._turn_starts[2:], analysis.turns, strict=False)) if analysis else {}
        deciding = (ply for ply, turn in self._analysed.items() if analysis and turn.turn == analysis.deciding_turn)
        self.ply = next(deciding, self.ply)

    def on_mount(self) -> None:
        self._show()

    def on_key(self, event: events.Key) -> None:
        last = len(self._record.history)
        later = min((ply for ply in self._turn_starts if ply > self.ply), default=last)
        earlier = max((ply for ply in self._turn_starts if ply < self.ply), default=0)
        mistakes = [ply for ply, turn in self._analysed.items() if turn.mistake]
        self._shows_best = event.key == "b" and self.ply in self._analysed and not self._shows_best
        targets = {
            ("n",): next((ply for ply in mistakes if ply > self.ply), min(mistakes, default=self.ply)),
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
        lines = [
            Text(f"{turn_title(game)}: {state}", "bold"),
            Text(f"Action {self.ply} of {len(record.history)}"),
            Text(
                f"So far: {describe_turn(start_of_turn(game), game.history[began:])}"
                if is_mid_turn
                else last_move(game)
            ),
        ]
        if turn := self._analysed.get(self.ply):
            game, lines = self._with_analysis(turn, game, lines)
        if self.ply == len(record.history) and not self._shows_best and (forfeit := describe_forfeit(record)):
            lines[0] = Text(printable(forfeit), "bold")
        self.draw(describe_record(record), game.view(), lines, _ANALYSIS_KEYS if self._analysis else _KEYS)

    def _with_analysis(self, turn: AnalysedTurn, game: Game, lines: list[Text]) -> tuple[Game, list[Text]]:
        """Return the position to draw and the side panel's lines, for the end of an analysed turn.

        If the user has asked to see the best turn, the position is the one after that turn instead.
        """
        if self._shows_best:
            best = Game(game.tiles, game.history[: -len(turn.actions)] + bytes(turn.best))
            return best, [Text(f"After the best turn {turn.turn} instead", "bold green"), Text(last_move(best))]
        lines = [lines[0], lines[-1], Text(turn.outlook)]
        if turn.opening:
            lines.append(Text("This turn is part of the opening.", "dim"))
        if turn.comment:
            lines.append(Text(turn.comment, "bold yellow"))
        if turn.budget_ran_out:
            lines.append(Text("The solver gave up here.", "dim"))
        return game, lines
