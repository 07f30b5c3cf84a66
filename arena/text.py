"""Counts, figures and games as they are written in a sentence or a table."""

import datetime
import difflib
import re
from collections.abc import Iterable, Sequence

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


def near_spelling(word: str, known: Iterable[str]) -> str | None:
    """The known word that was probably meant: one that differs in a letter or two, or the only completion."""
    known = list(known)
    close = difflib.get_close_matches(word, known, 1, cutoff=0.75)
    close += [other for other in known if len(other) == len(word) > 2 and _is_one_slip(word, other)]
    longer = [other for other in known if len(word) > 2 and other.startswith(word)]
    return next(iter(close or longer * (len(longer) == 1)), None)


def _is_one_slip(word: str, other: str) -> bool:
    """One letter is wrong, or two have changed places."""
    wrong = sum(a != b for a, b in zip(word, other, strict=True))
    return wrong == 1 or (wrong == 2 and sorted(word) == sorted(other))


def size(count: int) -> str:
    """A number of bytes."""
    return (
        f"{count / 1e9:.1f} GB"
        if count >= 1e9
        else f"{count / 1e6:.1f} MB"
        if count >= 1e5
        else f"{count / 1e3:.0f} kB"
    )


def local_time(utc: str | None) -> str | None:
    """A stored time, to the minute and in this machine's zone. Any other date stays as it is."""
    if utc is None or not re.fullmatch(r"[0-9-]{10} [0-9:]{8}", utc):
        return utc
    return datetime.datetime.fromisoformat(f"{utc}+00:00").astimezone().strftime("%Y-%m-%d %H:%M")
