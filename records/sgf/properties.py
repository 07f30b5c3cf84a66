"""Formatting and parsing the SGF root properties that hold a game's result and metadata."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from urllib.parse import unquote

from records.record import GameFlags, Seat
from records.transfer.identities import ENTRANT_PATTERN, Identities
from referee.types import Outcome, Reason, Side

APPLICATION = "Pathogen Arena"
COLOURS = {Side.DOCTOR: "W", Side.PLAGUE: "B"}
FORFEIT_LETTERS = {Reason.RESIGNATION: "R", Reason.TIME: "T", Reason.ILLEGAL: "F"}

_UNSAFE = re.compile(r"[\[\]();\\\x00-\x1f\x7f]|%(?=[0-9A-Fa-f]{2})")
_AMBIGUOUS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]|%(?=[0-9A-Fa-f]{2})")
_NUMBERS = ("seed", "generation", "sims", "search")
_FACTS = ("seed", "generation", "model", "sims", "precision", "search", "tuning", "kind")
_FACT = rf"(?:{'|'.join(_FACTS)})=[^,]+"
_FLAG = rf"(?:{'|'.join(str(flag.name).lower() for flag in GameFlags)})"
_IDENTITIES = rf"([0-9a-f]{{16}}),({ENTRANT_PATTERN}),({ENTRANT_PATTERN})"
_OWN_FORMS = {
    "AP": rf"{APPLICATION}.*",
    "XID": _IDENTITIES,
    "XW": rf"{_FACT}(?:,\w+=[^,]+)*",
    "XB": rf"{_FACT}(?:,\w+=[^,]+)*",
    "XK": rf"{_FLAG}(?:,{_FLAG})*",
    "XF": r"(?:balanced-[0-9]+|setups-[0-9a-f]{8})",
}


def protect(text: str) -> str:
    """Percent-encode SGF punctuation in a property value, because PathogenEngine does not support backslash escapes."""
    return _UNSAFE.sub(_percent_encoded, text)


def escape(text: str) -> str:
    """Escape a property value with backslashes, so that SGF editors display it correctly.

    Control characters, and a `%` that looks like a percent-escape, are percent-encoded so that `restore` gives them
    back.
    """
    return _AMBIGUOUS.sub(_percent_encoded, re.sub(r"[\\\]]", r"\\\g<0>", text))


def _percent_encoded(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"


def restore(text: str) -> str:
    """Undo the percent-encoding of `protect` or `escape`."""
    return unquote(text)


def is_ours(root: Mapping[str, Sequence[str]]) -> bool:
    """Return whether the arena wrote a record, given the values of its root node's properties.

    SGF editors replace `AP` (the application name) but keep unknown properties, so the arena's `X...` properties count
    too. Other programs may use the same property names, so the values must also have the arena's format.
    """
    return any(re.fullmatch(form, value.strip()) for name, form in _OWN_FORMS.items() for value in root.get(name, ()))


def result_text(outcome: Outcome, turns: int) -> str:
    """Format an outcome as the value of `RE`, such as `W+16`, `B+R`, or `0` for a draw."""
    if outcome.winner is None:
        return "0"
    return f"{COLOURS[outcome.winner]}+{FORFEIT_LETTERS.get(outcome.reason, turns)}"


def seat_text(seat: Seat) -> str:
    """Format a player's seed and settings as the value of `XW` or `XB`, such as `seed=1,sims=20`."""
    return ",".join(f"{fact}={value}" for fact in _FACTS if (value := getattr(seat, fact)) is not None)


def parse_seat(name: str | None, text: str) -> Seat:
    """Build a `Seat` from a player's name and its settings in the SGF property `XW` or `XB`. Malformed entries are
    ignored.
    """
    facts = dict(re.findall(r"(\w+)=(\w{1,64}|(?<=tuning=)[-+.: \w]{1,200})(?:,|$)", text))
    seed, generation, sims, search = (parse_number(facts.get(fact)) for fact in _NUMBERS)
    model, precision, tuning, kind = map(facts.get, ("model", "precision", "tuning", "kind"))
    return Seat(name, seed, generation, model, sims, precision, search, tuning, kind)


def parse_number(text: str | None) -> int | None:
    """Parse a non-negative integer that fits in an SQLite integer, or return None."""
    return int(text) if text and re.fullmatch(r"[0-9]{1,19}", text) and int(text) < 2**63 else None


def kind_text(kind: GameFlags) -> str:
    """Format a game's flags as the value of `XK`, such as `person,unrated`."""
    return ",".join(str(flag.name).lower() for flag in kind)


@lru_cache(maxsize=64)
def parse_kind(text: str) -> GameFlags:
    """Parse the SGF property `XK`, such as `person,unrated`, into a game's flags. Unknown flags are ignored."""
    return GameFlags(sum(flag for flag in GameFlags if str(flag.name).lower() in text.split(",")))


def identities_text(identities: Identities) -> str:
    """Format the identifiers of a game and its players, which are the same in every database, as the SGF property
    `XID`.
    """
    return f"{identities.game.to_bytes(8, signed=True).hex()},{identities.doctor},{identities.plague}"


def parse_identities(text: str) -> Identities | None:
    """Parse the SGF property `XID`, which identifies a game and its players. Return None if it is malformed."""
    found = re.fullmatch(_IDENTITIES, text)
    return Identities(int.from_bytes(bytes.fromhex(found[1]), signed=True), found[2], found[3]) if found else None
