"""Lines for people. Results go to standard output, and all else to standard error."""

import json
import sys

from records.files import printable


def show(text: object = "") -> None:
    print(printable(text))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def say(text: object) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def warn(text: object) -> None:
    say(f"Warning: {text}")


def complain(text: object) -> None:
    say(f"Error: {text}")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"
