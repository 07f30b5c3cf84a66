"""A parser for SGF syntax, independent of the rules of Pathogen."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import Struct

from referee.support.errors import ArenaError

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_GAME_CHARACTERS = 1024 * 1024
MAX_DEPTH = 1000
MAX_ERRORS = 200


class SgfError(ArenaError):
    """An SGF record is malformed, cannot be decoded, or breaks a rule of the game.

    Attributes:
        cause: The message without the line number.
        line: The line of the text where the problem was found, starting from 1.
    """

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(f"line {line}: {cause}")
        self.cause, self.line = cause, line


class Property(Struct):
    """A property of a node. If the node repeats the property, `values` holds those of every repetition."""

    name: str
    values: list[str]
    line: int


Node = dict[str, Property]


@dataclass(frozen=True, slots=True)
class GameTree:
    """The nodes of one game's main line (variations are dropped), and the line number at which the game starts."""

    main_line: list[Node]
    line: int


_VALUE = re.compile(r"\[((?:[^\\\]]++|\\.)*+)\]", re.DOTALL)
_TOKEN = re.compile(rf"\s*+(?:([();])|([A-Za-z]++)((?:\s*+{_VALUE.pattern})++))", re.DOTALL)
_OPENING = re.compile(r"\(\s*+;")
_ROOT = re.compile(r"\(\s*+;\s*+(?:[A-Z]{1,2}\s*+\[[^\]]{0,200}+\]\s*+){0,20}?(?:FF|GM)\s*+\[")
_SWALLOWED_ROOT = re.compile(r"\(\s*+;\s*+(?:FF|GM)\s*+\[[0-9]++\]")
_STRAY_NODE = re.compile(r";\s*+[A-Z]++\s*+\[")
_ESCAPE = re.compile(r"\\(?:\n|(.))", re.DOTALL)


def looks_like_sgf(text: str) -> bool:
    """Return whether the text has the start of an SGF game and a node, and is not JSON."""
    is_json = text.lstrip().startswith(("[", "{"))
    return not is_json and _OPENING.search(text) is not None and _STRAY_NODE.search(text) is not None


class _Lines:
    """Converts character offsets to line numbers, counting incrementally from the previous offset."""

    def __init__(self, text: str) -> None:
        self._text, self._position, self._line = text, 0, 1

    def at(self, position: int) -> int:
        if position >= self._position:
            self._line += self._text.count("\n", self._position, position)
        else:
            self._line -= self._text.count("\n", position, self._position)
        self._position = position
        return self._line


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str) -> Iterator[GameTree | SgfError]:
    """Yield each game in an SGF text, or an error in place of a malformed game. Lines must end in LF only."""
    lines, errors = _Lines(text), 0
    opening = _OPENING.search(text)
    if opening is None:
        yield SgfError("this is not an SGF record: it has no `(;`" if text.strip() else "the record is empty")
    while opening is not None:
        try:
            tree, end = _game_tree(text, opening.start(), lines)
            following = _OPENING.search(text, end)
            if stray := _STRAY_NODE.search(text, end, following.start() if following else len(text)):
                raise SgfError("an SGF node (`;`) is outside the game's parentheses", lines.at(stray.start()))
        except SgfError as error:
            yield error
            opening = _ROOT.search(text, opening.end())
            errors += 1
            if opening is not None and errors == MAX_ERRORS:
                yield SgfError(f"stopped reading after {MAX_ERRORS} damaged records", lines.at(opening.start()))
                return
        else:
            yield tree
            opening = following


def _game_tree(text: str, start: int, lines: _Lines) -> tuple[GameTree, int]:
    """Parse the game whose `(` is at offset `start`. Return the game and the offset just after its `)`."""
    tree = GameTree([], lines.at(start))
    position, limit, depth, on_main_line, previous = start, start + MAX_GAME_CHARACTERS, 0, True, ""
    while token := _TOKEN.match(text, position, limit):
        position, (mark, name, brackets, _) = token.end(), token.groups()
        if (previous == "(" and mark != ";") or (previous == ")" and mark not in ("(", ")")):
            raise SgfError(f"unexpected {mark or name!r:.20} after `{previous}`", lines.at(position))
        if mark is None:
            if "(" in brackets and _SWALLOWED_ROOT.search(brackets):
                line = lines.at(token.start(2))
                raise SgfError("the record is cut short: the next record begins inside a value", line)
            if on_main_line:
                name = name if name.isupper() else _capitals_of(name, lines.at(position))
                node = tree.main_line[-1]
                if name in node:
                    node[name].values.extend(_values_in(brackets))
                else:
                    node[name] = Property(name, _values_in(brackets), lines.at(token.start(2)))
        elif mark == "(":
            if depth and _ROOT.match(text, position - 1):
                raise SgfError("the record is cut short: the next record begins before its `)`", lines.at(position))
            depth += 1
            if depth > MAX_DEPTH:
                raise SgfError(f"variations are nested more than {MAX_DEPTH} deep", lines.at(position))
        elif mark == ")":
            depth, on_main_line = depth - 1, False
            if depth == 0:
                return tree, position
        elif on_main_line:
            tree.main_line.append({})
        previous = mark
    rest = text[position:limit].lstrip()
    line = lines.at(min(limit, len(text)) - len(rest) if rest else position)
    if "]" in rest:
        raise SgfError(f"unexpected text {rest[:12]!r}", line)
    if len(text) > limit:
        raise SgfError(f"a record may have at most {MAX_GAME_CHARACTERS} characters", line)
    raise SgfError("the record is cut short: it has no closing `)`", line)


def _capitals_of(name: str, line: int) -> str:
    """Return a property name without its lower-case letters, which early versions of SGF allowed and ignored."""
    if capitals := "".join(filter(str.isupper, name)):
        return capitals
    raise SgfError(f"{name!r:.20} is not an SGF property name; use capitals", line)


def _values_in(brackets: str) -> list[str]:
    """Return the unescaped values of a property, given text such as `[aa][bb]`."""
    values = brackets[1:-1].split("][")
    if brackets[0] == "[" and brackets.count("]") == len(values) and "\\" not in brackets:
        return values  # The usual case, which is several times as fast as the regular expressions.
    return [_ESCAPE.sub(r"\1", value) for value in _VALUE.findall(brackets)]
