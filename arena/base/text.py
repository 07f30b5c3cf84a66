"""Formatting of numbers, durations, lists and games for messages and tables."""

import datetime
import difflib
import re
from collections.abc import Iterable, Sequence

from records.files.writing import printable
from records.record import Record


def plural(count: int, noun: str) -> str:
    """Format a count with its noun, as in `1 game` or `1,200 games`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def roughly(count: int) -> int:
    """Round a count to two significant digits."""
    return round(count, 2 - len(str(count)))


def duration(seconds: float) -> str:
    """Format a duration in seconds, minutes or hours, depending on its length."""
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def milliseconds(value: float) -> str:
    return f"{value:,.0f} ms" if value >= 10 else f"{value:.2g} ms"


def percent(share: float | None) -> str:
    """Format a fraction as a percentage with one decimal, or None as an empty string."""
    return "" if share is None else f"{share:.1%}"


def listed(names: Sequence[str], most: int = 12) -> str:
    """Join names as `a, b and c`. A list of more than `most` is cut short, and ends with `and N more`."""
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else list(names)
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def for_spreadsheet(text: str) -> str:
    """Escape text for a CSV cell. Text that looks like a formula gets a leading apostrophe, so it is not evaluated."""
    if text.startswith(("=", "+", "-", "@")):
        return "'" + printable(text)
    return printable(text)


def describe_record(record: Record) -> str:
    """Summarise a game in one line: its players, and its outcome or how far it got."""
    game = record.game()
    players = f"{record.doctor.name or '?'} (Doctor) against {record.plague.name or '?'} (Plague)"
    if record.outcome is not None:
        return f"{players}: {record.outcome} in turn {record.turns}"
    return f"{players}: unfinished, " + (f"at turn {game.turn}" if game.turn else "in the set-up")


def near_spelling(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that is closest to a mistyped one, for a "did you mean" hint, or None if none is close."""
    matches = difflib.get_close_matches(word, list(known), n=1)
    return matches[0] if matches else None


def size(count: int) -> str:
    """Format a number of bytes in kB, MB or GB."""
    if count >= 1e9:
        return f"{count / 1e9:.1f} GB"
    if count >= 1e5:
        return f"{count / 1e6:.1f} MB"
    return f"{count / 1e3:.0f} kB"


def local_time(utc: str | None) -> str | None:
    """Convert a stored UTC timestamp to local time, to the minute. A value in any other format is returned as it is."""
    if utc is None or not re.fullmatch(r"[0-9-]{10} [0-9:]{8}", utc):
        return utc
    return datetime.datetime.fromisoformat(f"{utc}+00:00").astimezone().strftime("%Y-%m-%d %H:%M")
