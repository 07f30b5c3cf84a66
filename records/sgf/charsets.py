"""Decoding an SGF file. Each game of a collection may declare its own encoding in `CA`, so each is decoded alone."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import webencodings

from records.files.text import guess_encoding
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_ROOT = re.compile(rb"(?:\xef\xbb\xbf\s*+)?\(\s*+;[^;]*?(?<![A-Z])(?:FF|GM|SZ|CA)\s*+\[")
_DECLARATION = re.compile(rb"[;\]]\s*+CA\s*+\[\s*+([\w.:-][\w .:-]{0,30})\]")
_SYNTAX = b"(;CA[+\\n])"
_WORDS = re.compile(r"[^\x00-\u07ff]|[^\x00-\x7f]{4}|[A-Za-z][^\x00-\x7f]|[^\x00-\x7f][A-Za-z]")
"""Text that another encoding's bytes are unlikely to spell in UTF-8 by chance."""
_NOT_LATIN = re.compile(r"[\u0370-\u1dff\u2e80-\U0010ffff]")
"""A character of another script, such as Cyrillic or Chinese."""
_WESTERN_WORD = re.compile(
    rb"[\x00-\x7f][A-Za-z][\xc0-\xff][\x00-\x7f]"  # Müller, José
    rb"|[\x00-\x7f][\xc0-\xff](?:[a-z]{2}|\][A-Z;])"  # Émile, or a value's last letter
    rb"|[a-z][\xdf-\xff]{2}[a-z]"  # Größe
    rb"|[A-Za-z]\x92[A-Za-z][a-z ]"  # O'Neil, with a curly apostrophe
)
"""The bytes of a word with an accented letter, in Windows-1252."""


class Passage(NamedTuple):
    """The text of one game, or of a whole file in UTF-16 or UTF-32."""

    text: str
    warning: str | None = None
    """What was assumed in order to decode it."""
    error: str | None = None
    """Why it could not be decoded. `text` then keeps only the ASCII characters, which hold the moves."""


def check_encoding(name: str) -> None:
    """Raise unless the encoding that a user named exists."""
    if _lookup(name) is None:
        raise ArenaError(
            f"{option('encoding', name)} names no known encoding; try utf-8, cp1252, gbk, big5 or shift_jis"
        )


def decode_games(data: bytes, encoding: str | None = None) -> Iterator[Passage]:
    """Yield the whole file's text, game by game. `encoding` overrides every `CA`."""
    if encoding is not None:
        check_encoding(encoding)
    starts = [root.start() for root in _ROOT.finditer(data)]
    declared = None
    for start, end in zip([0, *starts[1:]], [*starts[1:], len(data)], strict=True):
        game = data[start:end]
        declared = _declared_encoding(game) or declared  # Some programs write `CA` only in a collection's first game.
        if encoding is not None:
            yield _decode(game, encoding, option("encoding", encoding))
        elif declared is not None:
            yield _decode_as_declared(game, declared)
        else:
            yield _decode_undeclared(game)


def _decode(game: bytes, label: str, source: str) -> Passage:
    """Decode a game in the encoding `label`, unless it has a byte order mark. `source` says who chose `label`."""
    try:
        text, _ = webencodings.decode(game, _lookup(label), errors="strict")
    except UnicodeError:
        return _refused(game, f"some bytes do not fit {source}")
    return Passage(text)


def _decode_as_declared(game: bytes, label: str) -> Passage:
    """Decode a game as its `CA` says. It is refused if its bytes fit, but were evidently written in another encoding.

    That happens when an editor saves a file anew and leaves `CA` as it was.
    """
    passage = _decode(game, label, f"CA[{label}]")
    if game.isascii() or game.startswith(codecs.BOM_UTF8):
        return passage
    with suppress(UnicodeError):
        as_utf8 = game.decode()
        if as_utf8 == passage.text:  # It declares UTF-8.
            return passage
        # A short name in a multibyte encoding can be valid UTF-8 by chance: 小茅 in GB2312 is.
        is_multibyte = len(passage.text) < len(game)
        if not is_multibyte or _WORDS.search(as_utf8):
            return _refused(game, f"the text looks like UTF-8, not CA[{label}]", likely="utf-8")
    # Read as GB2312, say, the "ül" of "Müller" is one valid Chinese character.
    if passage.error is None and _NOT_LATIN.search(passage.text) and _WESTERN_WORD.search(game):
        return _refused(game, f"the text looks like Windows-1252, not CA[{label}]", likely="cp1252")
    return passage


def _decode_undeclared(game: bytes) -> Passage:
    if game.isascii() and b"\0" not in game:  # Most such games are, and detection is slow.
        return Passage(game.decode())
    guess = guess_encoding(game)
    if guess is None:
        return _refused(game, "no known encoding is declared, and the text is neither Unicode nor Windows-1252")
    warning = None
    if guess == "cp1252":
        warning = (
            "no known encoding is declared, so Windows-1252 (cp1252) was assumed; "
            f"if names look wrong, give {option('encoding')}"
        )
    return Passage(game.decode(guess), warning)


def _refused(game: bytes, cause: str, likely: str | None = None) -> Passage:
    advice = f"give the file's real encoding with {option('encoding', likely)}, or mend the file"
    return Passage(game.decode("ascii", "replace"), error=f"{cause}; {advice}")


def _declared_encoding(game: bytes) -> str | None:
    """The label in a game's `CA`, if it names an encoding that the game can be in."""
    declaration = _DECLARATION.search(game)
    if declaration is None:
        return None
    label = declaration[1].decode().strip()
    # `CA` itself was just read as ASCII, which rules out such encodings as UTF-16.
    if _lookup(label) is None or _decode(_SYNTAX, label, label) != Passage(_SYNTAX.decode()):
        return None
    return label


def _lookup(label: str) -> webencodings.Encoding | None:
    """The encoding that a label names on the web, or else in Python, as `cp932` and `latin-1` do."""
    try:
        if encoding := webencodings.lookup(label):
            return encoding
        "".encode(label)  # Unlike `codecs.lookup`, this also refuses the codecs that are not for text.
    except (LookupError, ValueError):
        return None
    return webencodings.Encoding(label, codecs.lookup(label))
