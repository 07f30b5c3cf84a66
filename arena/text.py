"""Counts, figures and games as they are written in a sentence or a table."""

from collections.abc import Sequence

from records.files import printable
from records.record import Record


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def milliseconds(value: float) -> str:
    return f"{value:,.0f} ms" if value >= 10 else f"{value:.2g} ms"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def listed(names: Sequence[str], most: int = 12) -> str:
    """`a, b and c`. Past `most` names, the rest are counted."""
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def for_spreadsheet(text: str) -> str:
    """A spreadsheet would run text that looks like a formula, unless it begins with an apostrophe."""
    return "'" * text.startswith(("=", "+", "-", "@")) + printable(text)


def describe_record(record: Record) -> str:
    game = record.game()
    players = f"{record.doctor.name or '?'} (Doctor) against {record.plague.name or '?'} (Plague)"
    if record.outcome is not None:
        return f"{players}: {record.outcome} in turn {record.turns}"
    return f"{players}: unfinished, " + (f"at turn {game.turn}" if game.turn else "in the set-up")
