"""SGF's encodings and syntax. Nothing here knows of Pathogen."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from referee.errors import ArenaError

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_GAME_CHARACTERS = 1024 * 1024
MAX_DEPTH = 1000
MAX_ERRORS = 200


class SgfError(ArenaError):
    """A record that is damaged or breaks a rule, at `line` of its text."""

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(f"line {line}: {cause}")
        self.cause, self.line = cause, line


class Property(NamedTuple):
    name: str
    values: list[str]
    line: int


Node = list[Property]


@dataclass(frozen=True, slots=True)
class GameTree:
    main_line: list[Node]
    line: int


_VALUE = re.compile(r"\[((?:[^\\\]]++|\\.)*+)\]", re.DOTALL)
_TOKEN = re.compile(rf"\s*+(?:([();])|([A-Za-z]++)((?:\s*+{_VALUE.pattern})++))", re.DOTALL)
_OPENING = re.compile(r"\(\s*+;")
_ROOT = re.compile(r"\(\s*+;\s*+(?:[A-Z]{1,2}\s*+\[[^\]]{0,200}+\]\s*+){0,20}?(?:FF|GM)\s*+\[")
_SWALLOWED_ROOT = re.compile(r"\(\s*+;\s*+(?:FF|GM)\s*+\[[0-9]++\]")
_STRAY_NODE = re.compile(r";\s*+[A-Z]++\s*+\[")
_ESCAPE = re.compile(r"\\(?:\n|(.))", re.DOTALL)
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """By the byte order mark; else UTF-16 or UTF-8 if it is that; else by `CA`; else as Latin-1."""
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    head = data[:256]
    if head.count(0) > len(head) // 4:
        return data.decode("utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be", "replace")
    declared = re.search(rb"CA\s*\[\s*([\w-]{1,30})\s*\]", data)
    for encoding in ("utf-8", declared[1].decode() if declared else "cp1252"):
        try:
            return data.decode(encoding)
        except (UnicodeError, LookupError):
            continue
    return data.decode("latin-1")


def looks_like_sgf(text: str) -> bool:
    is_json = text.lstrip().startswith(("[", "{"))
    return not is_json and _OPENING.search(text) is not None and _STRAY_NODE.search(text) is not None


class _Lines:
    """Line numbers of positions that mostly rise."""

    def __init__(self, text: str) -> None:
        self._text, self._position, self._line = text, 0, 1

    def at(self, position: int) -> int:
        if position >= self._position:
            self._line += self._text.count("\n", self._position, position)
        else:
            self._line -= self._text.count("\n", position, self._position)
        self._position = position
        return self._line


def parse(text: str) -> Iterator[GameTree | SgfError]:
    """Each game of a collection, or in its place what is wrong with it."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines, errors = _Lines(text), 0
    opening = _OPENING.search(text)
    if opening is None:
        yield SgfError("this is no SGF record: it has no `(;`" if text.strip() else "the record is empty")
    while opening is not None:
        try:
            tree, end = _game_tree(text, opening.start(), lines)
            following = _OPENING.search(text, end)
            if stray := _STRAY_NODE.search(text, end, following.start() if following else len(text)):
                raise SgfError("a node stands outside the game's parentheses", lines.at(stray.start()))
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
    tree = GameTree([], lines.at(start))
    position, limit, depth, on_main_line, previous = start, start + MAX_GAME_CHARACTERS, 0, True, ""
    while token := _TOKEN.match(text, position, limit):
        position, mark = token.end(), token[1]
        if (previous == "(" and mark != ";") or (previous == ")" and mark not in ("(", ")")):
            raise SgfError(f"unexpected {mark or token[2]!r:.20} after `{previous}`", lines.at(position))
        if mark == "(":
            if depth and _ROOT.match(text, position - 1):
                raise SgfError("the record is cut short: the next begins before its `)`", lines.at(position))
            depth += 1
            if depth > MAX_DEPTH:
                raise SgfError(f"variations are nested more than {MAX_DEPTH} deep", lines.at(position))
        elif mark == ")":
            depth, on_main_line = depth - 1, False
            if depth == 0:
                return tree, position
        elif mark is None and _SWALLOWED_ROOT.search(token[3]):
            raise SgfError("the record is cut short: the next begins inside a value", lines.at(token.start(2)))
        elif on_main_line and mark == ";":
            tree.main_line.append([])
        elif on_main_line:
            values = [_ESCAPE.sub(r"\1", value) if "\\" in value else value for value in _VALUE.findall(token[3])]
            # Early versions of SGF allowed lower-case letters in a name, and gave them no meaning.
            name = token[2] if token[2].isupper() else "".join(filter(str.isupper, token[2]))
            if not name:
                raise SgfError(f"{token[2]!r:.20} is no property name: those are in capitals", lines.at(position))
            tree.main_line[-1].append(Property(name, values, lines.at(token.start(2))))
        previous = mark
    rest = text[position:limit].lstrip()
    line = lines.at(min(limit, len(text)) - len(rest) if rest else position)
    if "]" in rest:
        raise SgfError(f"unexpected text {rest[:12]!r}", line)
    if len(text) > limit:
        raise SgfError(f"a record may have {MAX_GAME_CHARACTERS} characters", line)
    raise SgfError("the record is cut short: it has no closing `)`", line)
