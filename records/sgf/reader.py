"""Reading SGF records as games of Pathogen. Each record is validated by replaying it under the rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from records.record import GameFlags, Record, Values
from records.sgf import grammar, properties
from records.sgf.charsets import DecodedText, decode_sgf
from records.sgf.grammar import GameTree, Node, Property, SgfError
from records.sgf.properties import COLOURS, FORFEIT_LETTERS, parse_number
from referee import ArenaError, Game, IllegalAction
from referee.types import (
    ACTIONS_BY_LETTERS,
    CELLS,
    SETUP_ACTIONS,
    SIDES,
    TURN_LIMIT,
    Outcome,
    Side,
    cell_at,
    coordinates,
    letters,
)

_PLACING = {"AW": Side.DOCTOR, "W": Side.DOCTOR, "AB": Side.PLAGUE, "B": Side.PLAGUE}
_SETUP_MOVERS = [Side.PLAGUE] * 4 + [Side.DOCTOR, Side.PLAGUE] * 2 + [Side.DOCTOR]
_SQLITE_FILES = (b"SQLite format 3\0", b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
"""The magic numbers of an SQLite database, and of a write-ahead log in either byte order."""
_GAME_INFO = {"PW", "PB", "RE", "EV", "DT"}
_FREE_TEXT = _GAME_INFO - {"RE"}
_INTERPRETED = {"FF", "GM", "SZ", "CA", "AP", "RO", "XS", "XK", "XW", "XB", *_GAME_INFO, *_PLACING}


def read_sgf(text_or_bytes: str | bytes, *, encoding: str | None = None) -> list[Record]:
    """Parse and validate every game in an SGF file. Only main lines are read; variations are ignored.

    Args:
        text_or_bytes: The file's contents. Bytes are decoded as Unicode if they are valid Unicode, else as the SGF
            property `CA` declares, else as Windows-1252.
        encoding: The encoding of the bytes, such as `"gbk"`. It overrides `CA`, but not a byte order mark.

    Returns:
        One record per game, in the file's order. Any doubt about the encoding is reported in each record's `warnings`.

    Raises:
        SgfError: If the bytes cannot be decoded, or at the first game that is malformed or illegal.
        ArenaError: If `encoding` is unknown.
    """
    records = []
    for found in read_each(text_or_bytes, encoding=encoding):
        if isinstance(found, SgfError):
            raise found
        records.append(found)
    return records


def read_each(
    source: str | bytes, *, encoding: str | None = None, moves_only: bool = False
) -> Iterator[Record | SgfError]:
    """Yield each game in an SGF file, or an error in place of a game that is malformed or illegal.

    Args:
        source: The file's contents. If the bytes cannot be decoded, a single error is yielded for the whole file.
        encoding: As for `read_sgf`.
        moves_only: Read an undecodable file too, replacing its non-ASCII bytes. Names and comments may be garbled.
    """
    if len(source) > grammar.MAX_FILE_BYTES:
        yield SgfError(f"an SGF file may have at most {grammar.MAX_FILE_BYTES >> 20} MiB; split the file")
        return
    try:
        text, warning = DecodedText(source) if isinstance(source, str) else decode_sgf(source, encoding)
    except SgfError as error:
        if not moves_only or isinstance(source, str):
            yield error
            return
        text, warning = source.decode("ascii", "replace"), None  # The moves are ASCII.
    for tree in grammar.parse(grammar.with_plain_newlines(text)):
        try:
            if isinstance(tree, SgfError):
                raise tree
            yield _record(tree, (warning,) if warning else ())
        except SgfError as error:
            # Mention the encoding: if it is wrong, one byte of a character can look like SGF punctuation.
            yield SgfError(f"{error.cause} ({warning})", error.line) if warning else error


def is_sgf(head: bytes) -> bool:
    """Return whether a file that begins with these bytes looks like SGF, in any encoding."""
    if head.startswith(_SQLITE_FILES):  # A database backup or write-ahead log contains SGF text, but is not SGF.
        return False
    # SGF's syntax is ASCII, which UTF-16 and UTF-32 only pad with zeros.
    return grammar.looks_like_sgf(head.replace(b"\0", b"").decode("ascii", "ignore"))


@dataclass
class _Script:
    """Collects the board's tiles and the players' actions from a game's SGF nodes, and replays them under the rules."""

    worlds: dict[int, bool] = field(default_factory=dict)
    history: bytearray = field(default_factory=bytearray)
    lines: list[int] = field(default_factory=list)
    turns: list[Property] = field(default_factory=list)

    def take(self, node: Node) -> None:
        """Read one node as tiles, set-up actions or a turn, depending on how much has been read so far."""
        placings = [prop for prop in node.values() if prop.name in _PLACING]
        if not placings:
            return
        if len(self.worlds) < CELLS:
            if "C" in node and any(re.match(r"Setup[1-3]", comment) for comment in node["C"].values):
                raise self.missing_tiles(placings[0].line)
            self._take_tiles(placings)
        elif len(self.history) < SETUP_ACTIONS:
            self._take_setup(placings)
        else:
            self._take_turn(placings)

    def missing_tiles(self, line: int) -> SgfError:
        return SgfError(
            f"the board defines only {len(self.worlds)} of its {CELLS} cells; list every cell in the property AW or AB",
            line,
        )

    def _take_tiles(self, placings: list[Property]) -> None:
        for prop in placings:
            if prop.name not in ("AW", "AB"):
                raise self.missing_tiles(prop.line)
            for cell in _points(prop):
                if cell >= CELLS or cell in self.worlds:
                    raise SgfError(
                        f"AW and AB must name each cell once, but {letters(cell)} is repeated or off the board",
                        prop.line,
                    )
                self.worlds[cell] = prop.name == "AW"

    def _take_setup(self, placings: list[Property]) -> None:
        # Order the actions by the rules, since node labels vary between programs and editors reorder properties.
        waiting: dict[Side, list[tuple[int, int]]] = {side: [] for side in SIDES}
        for prop in placings:
            waiting[_PLACING[prop.name]] += [(action, prop.line) for action in _points(prop)]
        while any(waiting.values()):
            if len(self.history) == SETUP_ACTIONS:
                raise SgfError(f"the set-up has too many actions; it must have {SETUP_ACTIONS}", placings[-1].line)
            mover = _SETUP_MOVERS[len(self.history)]
            if not waiting[mover]:
                raise SgfError(
                    f"set-up action {len(self.history) + 1} must be {mover.title()}'s, not {mover.other.title()}'s",
                    waiting[mover.other][0][1],
                )
            action, line = waiting[mover].pop(0)
            self.history.append(action)
            self.lines.append(line)

    def _take_turn(self, placings: list[Property]) -> None:
        move, number = placings[0], len(self.turns) + 1
        mover = SIDES[number % 2]
        if len(placings) > 1 or move.name != COLOURS[mover]:
            raise SgfError(
                f"turn {number} is {mover.title()}'s, so its SGF node needs one `{COLOURS[mover]}` property", move.line
            )
        self.turns.append(move)
        self.history += bytes(_actions(move))
        self.lines += [move.line] * len(move.values)

    def replay(self, line: int) -> Game:
        """Replay the collected actions and return the game. Errors in the tiles are reported at `line`."""
        if len(self.worlds) < CELLS:
            raise self.missing_tiles(line)
        tiles, history = bytes(map(self.worlds.__getitem__, range(CELLS))), bytes(self.history)
        try:
            game = Game(tiles, history)
        except IllegalAction as error:
            # A turn of the wrong length makes a later action look illegal, so report the length error first.
            self._check_turn_lengths(before := Game(tiles, history[: error.ply]))
            where = f"turn {before.turn}" if before.turn else "set-up"
            raise SgfError(f"{where}: {error}", self.lines[error.ply]) from None
        except ArenaError as error:
            raise SgfError(str(error), line) from None
        self._check_turn_lengths(game)
        return game

    def _check_turn_lengths(self, game: Game) -> None:
        """Raise `SgfError` if a node has more or fewer actions than its turn. The last node may be incomplete."""
        for number, (move, length) in enumerate(zip(self.turns, game.turn_lengths, strict=False), 1):
            is_open = number == game.turn and not game.is_over
            if len(move.values) > length and not is_open:
                raise SgfError(
                    f"turn {number} is complete after {length} actions, but the record gives {len(move.values)}",
                    move.line,
                )
            if len(move.values) <= length - (not is_open) and move is not self.turns[-1]:
                raise SgfError(
                    f"turn {number} is not complete after the {len(move.values)} actions that the record gives",
                    move.line,
                )


def _action(value: str, prop: Property) -> int:
    action = ACTIONS_BY_LETTERS.get(value.strip())
    if action is None:
        raise SgfError(f"{prop.name}[{value[:12]!r}] is neither a cell (aa–ff) nor a compass place (gg–kk)", prop.line)
    return action


def _actions(prop: Property) -> list[int]:
    """Return the actions that a property's values name."""
    return [ACTIONS_BY_LETTERS[value] if value in ACTIONS_BY_LETTERS else _action(value, prop) for value in prop.values]


def _points(prop: Property) -> list[int]:
    """Return the actions in an SGF point list, in which `aa:bc` stands for the rectangle with those corners."""
    if ":" not in "".join(prop.values):
        return _actions(prop)
    points = []
    for value in prop.values:
        first, colon, last = value.partition(":")
        if not colon:
            points.append(_action(value, prop))
            continue
        corners = _action(first, prop), _action(last, prop)
        if max(corners) >= CELLS:
            raise SgfError("a range of cells, such as `aa:bc`, must have both corners on the board", prop.line)
        (left, top), (right, bottom) = map(coordinates, corners)
        points += [cell_at(x, y) for x in range(left, right + 1) for y in range(top, bottom + 1)]
    return points


def _record(tree: GameTree, warnings: tuple[str, ...]) -> Record:
    """Replay a parsed game, and build its `Record` from the result and the root node's properties."""
    info = {name: prop for node in tree.main_line for name, prop in node.items() if name in _GAME_INFO}
    info |= tree.main_line[0]
    ours = properties.is_ours({name: prop.values for name, prop in info.items()})
    values = {name: list(map(properties.restore if ours else str.strip, prop.values)) for name, prop in info.items()}
    texts = {name: next(filter(None, given), "") for name, given in values.items()}
    for name, allowed in (("GM", ("41",)), ("SZ", ("6", "6:6"))):
        if texts.get(name, allowed[0]) not in allowed:
            raise SgfError(f"this is not a game of Pathogen, whose records have {name}[{allowed[0]}]", info[name].line)
    script = _Script()
    for node in tree.main_line:
        script.take(node)
    game = script.replay(tree.line)
    outcome = _outcome(game, texts["RE"], info["RE"].line) if "RE" in info else game.outcome
    own = texts if ours else {}
    # Release 1 kept other programs' XF and XO as notes, so accept only values in the arena's own format.
    family = own.get("XF") if re.fullmatch(r"[a-z]{1,20}-[0-9a-f]{1,8}", own.get("XF", "")) else None
    kind = properties.parse_kind(own.get("XK", ""))
    opening = parse_number(own.get("XO")) if family or GameFlags.UNRATED in kind else None
    identities = properties.parse_identities(own.get("XID", ""))
    taken = {"XF": family, "XO": opening, "XID": identities}
    return Record.of(
        game,
        outcome=outcome,
        doctor=properties.parse_seat(texts.get("PW") or None, own.get("XW", "")),
        plague=properties.parse_seat(texts.get("PB") or None, own.get("XB", "")),
        event=texts.get("EV") or None,
        date=texts.get("DT") or None,
        number=parse_number(texts.get("RO")),
        seed=parse_number(own.get("XS")),
        kind=kind,
        family=family,
        opening=opening,
        identities=identities,
        notes=_notes({name: given for name, given in values.items() if not taken.get(name)}),
        warnings=(*warnings, *_conflicts(values), *game.setup_warnings()),
        line=tree.line,
    )


def _notes(values: dict[str, list[str]]) -> dict[str, str]:
    """Return the root node's properties that are not fully captured by a field of `Record`."""
    notes = {}
    for name, texts in values.items():
        kept = [text for text in texts if (name, text) != ("C", "Setup0")]
        if kept and (name not in _INTERPRETED or (name in _FREE_TEXT and len(set(kept)) > 1)):
            notes[name] = Values.of(kept)
    return notes


def _conflicts(values: dict[str, list[str]]) -> Iterator[str]:
    """Yield a warning for each of the SGF properties `PW`, `PB` (players) and `RE` (result) that has conflicting
    values.
    """
    for name in ("PW", "PB", "RE"):
        if len(given := set(values.get(name, ())) - {""}) > 1:
            yield f"the property {name} has {len(given)} different values; took the first"


def _outcome(game: Game, claim: str, line: int) -> Outcome | None:
    """Return the outcome of a replayed game, checked against `claim`, the value of its `RE` (result) property.

    The replay decides the outcome. `RE` can only add a forfeit, which a replay cannot show.

    Raises:
        SgfError: If `RE` contradicts the replay. The error is reported at `line`.
    """
    claimed = re.fullmatch(r"([WB])\s*\+\s*(\w*)|0|DRAW", claim.upper())
    if claimed is None:
        return game.outcome
    winner = next((side for side, colour in COLOURS.items() if colour == claimed[1]), None)
    if not game.is_over:
        for reason, letter in FORFEIT_LETTERS.items():
            if winner and claimed[2].startswith(letter):
                return Outcome(reason, winner)
        raise SgfError(f"RE[{claim:.20}] gives a result, but the game is not over when the record stops", line)
    references_draw = game.winner is None and claimed[0] == f"B+{TURN_LIMIT}"
    if winner is not game.winner and not references_draw:
        raise SgfError(f"RE[{claim:.20}] contradicts the replay of the moves: {game.outcome}", line)
    return game.outcome
