"""The table columns for each kind of result, shared by the command line and the web pages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from arena import entrants, games, housekeeping, insight, ratings, setups
from arena.base.text import listed, local_time, milliseconds, percent

R = TypeVar("R")
Cell = str | int | float | None


@dataclass(frozen=True, slots=True)
class Column(Generic[R]):
    """One column of a table whose rows are results.

    Attributes:
        title: The column heading.
        cell: A function that returns a row's value in this column, or None for a blank cell.
        is_text: Whether the column holds text rather than numbers.
        is_detail: Whether the column may be hidden on a narrow screen.
        compares_with_next: Whether a cell compares its row with the row below. A web page recomputes such cells when
            rows are sorted or hidden, and cannot sort by this column.
    """

    title: str
    cell: Callable[[R], Cell]
    is_text: bool = False
    is_detail: bool = False
    compares_with_next: bool = False


@dataclass(frozen=True, slots=True)
class DisplayTable(Generic[R]):
    """A table to display: its columns, and the results that are its rows."""

    columns: Sequence[Column[R]]
    rows: Sequence[R]

    @classmethod
    def of(cls, columns: Sequence[Column[R]], rows: Sequence[R]) -> Self:
        """Build a table, dropping the columns that are blank in every row."""
        return cls([column for column in columns if any(column.cell(row) not in (None, "") for row in rows)], rows)


def _thousands(count: int | None) -> str | None:
    return None if count is None else f"{count:,}"


def _whole_percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.0%}"


def _winner(game: "games.GameInfo") -> str | None:
    """Return the winning entrant's name, `draw`, or None for an unfinished game."""
    if game.winner is None:
        return "draw" if game.reason else None
    return game.doctor if game.winner == "doctor" else game.plague


def _side_rating(rating: "ratings.Rating | None") -> str | None:
    return f"{round(rating.elo)} {rating.spread}" if rating else None


RUN: "Column[Any]" = Column("Run", lambda row: row.run, is_text=True)


def with_run_if_unclear(columns: Sequence[Column[R]], rows: Sequence[Any]) -> list[Column[R]]:
    """Add the column `RUN` after "Name", if the rows are of several training runs and their names do not show which."""
    in_runs = [row for row in rows if row.run]
    if len({row.run for row in in_runs}) < 2 or all(row.run in row.name for row in in_runs):
        return list(columns)
    after_name = [column.title for column in columns].index("Name") + 1
    return [*columns[:after_name], RUN, *columns[after_name:]]


def elo_columns(ranks: Mapping[str, int], anchor: str | None) -> "list[Column[ratings.EloRow]]":
    """Return the columns of the Elo table.

    Args:
        ranks: Each ranked entrant's rank, by name. Pass an empty mapping if the rows are only a selection: the rank and
            "Better than next" columns are then blank.
        anchor: The name of the entrant whose rating is fixed, if any.
    """
    return [
        Column("#", lambda row: ranks.get(row.name)),
        Column("Name", lambda row: row.name, is_text=True),
        Column("Gen", lambda row: row.generation, is_detail=True),
        Column("Elo", lambda row: round(row.elo)),
        Column("95%", lambda row: None if row.name == anchor and row.bound else row.rating.spread),
        Column("Games", lambda row: row.games, is_detail=True),
        Column("Score", lambda row: percent(row.score), is_detail=True),
        Column("Doctor", lambda row: None if row.side_ratings else percent(row.doctor_score), is_detail=True),
        Column("Plague", lambda row: None if row.side_ratings else percent(row.plague_score), is_detail=True),
        Column("Doctor Elo", lambda row: _side_rating(row.side_ratings[0]) if row.side_ratings else None),
        Column("Plague Elo", lambda row: _side_rating(row.side_ratings[1]) if row.side_ratings else None),
        Column(
            "Better than next",
            lambda row: _whole_percent(row.better_than_next) if ranks else None,
            compares_with_next=True,
        ),
        Column("Flag", lambda row: row.marks, is_text=True, is_detail=True),
    ]


def _gain(gain: "ratings.Rating | None") -> str | None:
    return f"{round(gain.elo):+} {gain.spread}" if gain else None


def _span(numbers: list[int]) -> str:
    """Format sorted numbers as `first to last`, or as one number if there is only one."""
    return f"{numbers[0]} to {numbers[-1]}" if len(numbers) > 1 else "".join(map(str, numbers))


GENERATIONS: "list[Column[ratings.Generation]]" = [
    RUN,
    Column("Name", lambda row: row.name, is_text=True),
    Column("Gen", lambda row: row.generation),
    Column("Step", lambda row: row.step),
    Column("Elo", lambda row: None if row.elo is None else round(row.elo)),
    Column("95%", lambda row: row.rating.spread if row.rating else None),
    Column("Trend", lambda row: _side_rating(row.trend_rating)),
    Column("Gain", lambda row: _gain(row.gain_rating)),
    Column("Over", lambda row: row.baseline_label, is_text=True),
    Column("Better", lambda row: _whole_percent(row.chance_better)),
    Column("Gate", lambda row: row.gate_label, is_text=True),
    Column("Flag", lambda row: row.marks, is_text=True),
]

VALUE_QUALITY: "list[Column[Any]]" = [
    Column("Value order", lambda row: _whole_percent(row.ordering)),
    Column("Correlation", lambda row: f"{row.correlation:+.2f}"),
    Column("Overconfidence", lambda row: f"{round(100 * row.overconfidence):+}%" if row.is_informative else None),
]
"""The columns for a value head, on all test positions (a `Diagnosis`) or on some of them (a `ValueQuality`)."""

DIAGNOSES: "list[Column[insight.Diagnosis]]" = [
    Column("Name", lambda row: row.name, is_text=True),
    Column("Elo", lambda row: None if row.elo is None else round(row.elo)),
    *VALUE_QUALITY,
    Column("Symmetry", lambda row: _whole_percent(row.symmetry_agreement)),
    Column("Wins", lambda row: f"{row.prior_wins:.0%} {row.search_wins:4.0%}"),
    Column("Defences", lambda row: f"{row.prior_defences:.0%} {row.search_defences:4.0%}"),
    Column("Weakest", lambda row: row.weakest.replace("_", " ") if row.has_weakness else None, is_text=True),
]


def comparison_columns(comparison: "ratings.Comparison") -> "list[Column[ratings.ComparedGroup]]":
    """Return the columns of the table of `arena compare`, which has a row for each group of training runs."""
    unit = "Network" if comparison.x in ratings.BUDGETS else "Run"
    return [
        Column(comparison.by or unit, lambda group: ratings.group_label(None, group.name), is_text=True),
        Column(f"{unit}s", lambda group: len(group.runs) if comparison.by else None),
        Column("Elo", lambda group: None if group.elo is None else round(group.elo)),
        Column("95%", lambda group: group.rating.spread if group.rating else None),
        Column("Spread", lambda group: None if group.spread is None else round(group.spread)),
        Column("Behind by", lambda group: _side_rating(group.behind_rating)),
        Column("Per doubling", lambda group: _gain(group.per_doubling_rating)),
    ]


def generation_columns(x: str | None) -> "list[Column[ratings.Generation]]":
    """Return `GENERATIONS`, with a column for the x axis that the user chose unless it is there already."""
    if x is None or x in ("generation", "step"):
        return GENERATIONS
    on_axis: Column[ratings.Generation] = Column(x, lambda row: None if row.x is None else ratings.x_text(row.x))
    return [*GENERATIONS[:4], on_axis, *GENERATIONS[4:]]


FOUND_RUNS: "list[Column[entrants.FoundRun]]" = [
    RUN,
    Column("Checkpoints", lambda run: run.checkpoints),
    Column("Generations", lambda run: _span(run.generations), is_text=True),
    Column("Steps", lambda run: _span(run.steps), is_text=True),
    Column("Forked from", lambda run: f"{run.parent} (a guess)" if run.parent_is_guess else run.parent, is_text=True),
]


def _time_per_turn(player: "entrants.PlayerInfo") -> str | None:
    return None if player.cpu_ms_per_turn is None else milliseconds(player.cpu_ms_per_turn)


PLAYERS: "list[Column[entrants.PlayerInfo]]" = [
    Column("Name", lambda player: player.name, is_text=True),
    RUN,
    Column("Gen", lambda player: player.generation),
    Column("Step", lambda player: player.step),
    Column("Kind", lambda player: player.kind, is_text=True),
    Column("Layout", lambda player: player.layout, is_text=True),
    Column("Sims", lambda player: player.sims),
    Column("Precision", lambda player: player.precision, is_text=True),
    Column("Search", lambda player: player.tuning, is_text=True),
    Column("Model", lambda player: player.sha256 and player.sha256[:12], is_text=True),
    Column("Games", lambda player: _thousands(player.games)),
    Column("CPU a turn", lambda player: None if player.wall_clock else _time_per_turn(player)),
    Column("Wall-clock a turn", lambda player: _time_per_turn(player) if player.wall_clock else None),
    Column("Puzzles", lambda player: _whole_percent(player.puzzles)),
    Column("Retired", lambda player: "yes" if player.retired else None, is_text=True),
    Column("Tags", lambda player: ", ".join(player.tags), is_text=True),
    Column("Note", lambda player: player.note, is_text=True),
]

GAMES: "list[Column[games.GameInfo]]" = [
    Column("Game", lambda game: game.id),
    Column("Doctor", lambda game: game.doctor, is_text=True),
    Column("Plague", lambda game: game.plague, is_text=True),
    Column("Winner", _winner, is_text=True),
    Column("Reason", lambda game: game.reason or "unfinished", is_text=True, is_detail=True),
    Column("Turns", lambda game: game.turns, is_detail=True),
    Column("Tournament", lambda game: game.tournament, is_text=True, is_detail=True),
]

TOURNAMENTS: "list[Column[housekeeping.TournamentInfo]]" = [
    Column("Name", lambda tournament: tournament.name, is_text=True),
    Column("Entrants", lambda tournament: listed(tournament.entrants, 3), is_text=True, is_detail=True),
    Column("Games", lambda tournament: _thousands(tournament.games)),
    Column("Due", lambda tournament: _thousands(tournament.due)),
    Column("Starts", lambda tournament: tournament.starts, is_text=True, is_detail=True),
    Column("Verdict", lambda tournament: tournament.verdict, is_text=True),
    Column("Last game", lambda tournament: local_time(tournament.last_activity), is_text=True, is_detail=True),
    Column("Running", lambda each: "now" if each.running else "stopped" if each.stopped else None, is_text=True),
]

SETUP_EVALUATIONS: "list[Column[setups.SetupEvaluation]]" = [
    Column("Set-up", lambda result: result.file, is_text=True),
    Column("Doctor wins", lambda result: percent(result.doctor_win_rate)),
    Column("95% low", lambda result: percent(result.low)),
    Column("high", lambda result: percent(result.high)),
    Column("Mean turns", lambda result: f"{result.mean_turns:.1f}"),
    Column("Games", lambda result: result.games),
]

SETUP_PREDICTIONS: "list[Column[setups.SetupPrediction]]" = [
    Column("Set-up", lambda result: result.file, is_text=True),
    Column("Doctor wins", lambda result: percent(result.doctor_win_rate)),
    Column("When played by", lambda result: result.player, is_text=True),
]
