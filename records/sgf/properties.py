"""How the root node spells a game's result and origin. The reader and the writer share it."""

import re
from urllib.parse import unquote

from records.identities import ENTRANT_PATTERN, Identities
from records.record import GameFlags, Seat
from referee.types import Outcome, Reason, Side

APPLICATION = "Pathogen Arena"
COLOURS = {Side.DOCTOR: "W", Side.PLAGUE: "B"}
FORFEIT_LETTERS = {Reason.RESIGNATION: "R", Reason.TIME: "T", Reason.ILLEGAL: "F"}

_UNSAFE = re.compile(r"[\[\]();\\\x00-\x1f\x7f]|%(?=[0-9A-Fa-f]{2})")
_NUMBERS = ("seed", "generation", "sims", "search")
_FACTS = ("seed", "generation", "model", "sims", "precision", "search", "tuning")


def protect(text: str) -> str:
    """Percent-encode SGF's punctuation. Its own escapes will not do, as the reference engine knows none."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", text)


def restore(text: str) -> str:
    return unquote(text)


def result_text(outcome: Outcome, turns: int) -> str:
    if outcome.winner is None:
        return "0"
    return f"{COLOURS[outcome.winner]}+{FORFEIT_LETTERS.get(outcome.reason, turns)}"


def seat_text(seat: Seat) -> str:
    return ",".join(f"{fact}={value}" for fact in _FACTS if (value := getattr(seat, fact)) is not None)


def parse_seat(name: str | None, text: str) -> Seat:
    facts = dict(re.findall(r"(\w+)=(\w{1,64}|(?<=tuning=)[-+.: \w]{1,200})(?:,|$)", text))
    seed, generation, sims, search = (parse_number(facts.get(fact)) for fact in _NUMBERS)
    return Seat(name, seed, generation, facts.get("model"), sims, facts.get("precision"), search, facts.get("tuning"))


def parse_number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"[0-9]{1,19}", text) and int(text) < 2**63 else None


def kind_text(kind: GameFlags) -> str:
    return ",".join(str(flag.name).lower() for flag in kind)


def parse_kind(text: str) -> GameFlags:
    return GameFlags(sum(flag for flag in GameFlags if str(flag.name).lower() in text.split(",")))


def identities_text(identities: Identities) -> str:
    return f"{identities.game.to_bytes(8, signed=True).hex()},{identities.doctor},{identities.plague}"


def parse_identities(text: str) -> Identities | None:
    found = re.fullmatch(rf"([0-9a-f]{{16}}),({ENTRANT_PATTERN}),({ENTRANT_PATTERN})", text)
    return Identities(int.from_bytes(bytes.fromhex(found[1]), signed=True), found[2], found[3]) if found else None
