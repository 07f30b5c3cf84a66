"""Writing games as SGF that PathogenEngine, the reference engine, can also read."""

import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache

from records.record import GameFlags, Record, Values
from records.sgf.properties import APPLICATION, identities_text, kind_text, protect, result_text, seat_text
from records.transfer.identities import Identities
from referee.types import ACTIONS, CELLS, SETUP_ACTIONS, letters

_VALUES = [f"[{letters(action)}]" for action in range(ACTIONS)]
_NAMES = re.compile(r"(?<=\])(PW|PB|EV)\[[^\]]*\]")
_KIND = re.compile(r"(?<=\])XK\[[^\]]*\]")
_IDENTITIES = re.compile(r"(?<=\])XID(?:\[[^\]]*\])+")
_WIDTH = len(_VALUES[0])
_SETUP_NODES = [";C[Setup1]AB"] * 4 + [";C[Setup2]AW", ";C[Setup2]AB"] * 2 + [";C[Setup3]AW"]


def write_sgf(record: Record) -> str:
    """Serialize a game as SGF.

    Args:
        record: The game. `Record.of(game)` makes a record from a `Game`.

    Returns:
        The SGF text, with one line each for the root node, the tiles, the set-up and every turn. The text declares
        UTF-8, so save it in that encoding.
    """
    return "\n".join([*header_lines(record), *turn_nodes(record)]) + ")\n"


def header_lines(record: Record, encode: Callable[[str], str] = protect) -> list[str]:
    """Return the SGF lines for the root node, the tiles and the set-up. `encode` escapes a property value."""
    root = {
        "AP": _application(),
        "PW": record.doctor.name,
        "PB": record.plague.name,
        "RE": record.outcome and result_text(record.outcome, record.turns),
        "EV": record.event,
        "DT": record.date,
        "RO": record.number,
        "XS": record.seed,
        "XK": kind_text(record.kind) if record.kind else None,
        "XF": record.family or record.notes.get("XF"),
        "XO": record.opening or record.notes.get("XO"),
        "XW": seat_text(record.doctor),
        "XB": seat_text(record.plague),
        "XID": identities_text(record.identities) if record.identities else record.notes.get("XID"),
    }
    # Prefer a note to the equal field, because the note may be a `Values` with further values.
    given = record.notes | {name: value for name, value in root.items() if record.notes.get(name) != value}
    values = [_VALUES[action] for action in record.history[:SETUP_ACTIONS]]
    return [
        "(;FF[4]GM[41]SZ[6]CA[UTF-8]" + "".join(_property(name, value, encode) for name, value in given.items()),
        _tile_nodes(record.tiles),
        "".join(map(str.__add__, _SETUP_NODES, values)),
    ]


def turn_nodes(record: Record) -> list[str]:
    """Return one SGF node per turn. If the game began from a preset opening, the opening's last turn gets a label."""
    values, nodes, start = record.history.decode("ascii").translate(_VALUES), [], SETUP_ACTIONS
    for turn, length in enumerate(record.turn_lengths):
        nodes.append((";W" if turn % 2 else ";B") + values[start * _WIDTH : (start + length) * _WIDTH])
        start += length
        if start == record.opening:
            nodes[-1] += "N[End of the opening]"
    return nodes


def _property(name: str, value: object, encode: Callable[[str], str]) -> str:
    if isinstance(value, Values):
        return name + "".join(f"[{encode(text)}]" for text in value.all)
    return "" if value in (None, "") else _text_property(name, str(value), encode)


@lru_cache(maxsize=1024)
def _text_property(name: str, text: str, encode: Callable[[str], str] = protect) -> str:
    return f"{name}[{encode(text)}]"


@lru_cache(maxsize=1024)
def _tile_nodes(tiles: bytes) -> str:
    humanity, underworld = ("".join(_VALUES[cell] for cell in range(CELLS) if tiles[cell] == world) for world in (1, 0))
    return f";C[Setup0]AW{humanity};C[Setup0]AB{underworld}"


@cache
def _application() -> str:
    from importlib.metadata import version

    return f"{APPLICATION}:{version('pathogen-arena')}"


def with_names(sgf: str, names: Mapping[str, str]) -> str:
    """Replace player or event names in SGF from `write_sgf`.

    `names` maps any of `PW`, `PB` and `EV` to a new value. A property that the root node lacks is not added.
    """
    root, _, rest = sgf.partition("\n")
    return (
        _NAMES.sub(lambda old: _text_property(old[1], names[old[1]]) if old[1] in names else old[0], root) + "\n" + rest
    )


def with_kind(sgf: str, kind: GameFlags) -> str:
    """Set the game's flags (the `XK` property) in SGF from `write_sgf`, replacing any existing flags."""
    root, _, rest = sgf.partition("\n")
    return f"{_KIND.sub('', root)}XK[{kind_text(kind)}]\n{rest}"


def with_identities(sgf: str, identities: Identities) -> str:
    """Set the `XID` property, which identifies the game and its players, in SGF from `write_sgf`, replacing any old
    value.
    """
    root, _, rest = sgf.partition("\n")
    return f"{_IDENTITIES.sub('', root)}XID[{identities_text(identities)}]\n{rest}"
