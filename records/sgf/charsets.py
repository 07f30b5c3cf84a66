"""Decoding an SGF file. Each game of a collection has its own `CA`, so each is decoded by itself."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

from records.text import EIGHT_BIT, guess_encoding
from referee.errors import ArenaError
from referee.runtime.wording import option

_ROOT = re.compile(rb"(?:\xef\xbb\xbf\s*+)?\(\s*+;[^;]*?(?<![A-Z])(?:FF|GM|SZ|CA)\s*+\[")
_DECLARATION = re.compile(rb"[;\]]\s*+CA\s*+\[\s*+([\w.:-][\w .:-]{0,30})\]")
_ALIASES = {"windows-31j": "cp932", "windows-874": "cp874", "windows-936": "gbk", "windows-949": "cp949"}
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc_kr": "cp949"}
"""Programs write the usual label, and use the characters of the larger encoding."""
_LATIN = ("iso8859-1", "cp1252")
"""SGF's default and its superset, which many programs declare whatever they write."""
_LIKE_WORDS = re.compile(r"[^\x00-\u07ff]|[^\x00-\x7f]{4}|[A-Za-z][^\x00-\x7f]")
"""Text that another encoding's bytes are unlikely to spell in UTF-8 by chance."""
_ASCII = b"(;CA[+\\n])"


class Passage(NamedTuple):
    """The text of one game, or of several that share an encoding."""

    text: str
    warning: str | None = None
    """What was assumed or lost in decoding it."""


def check_encoding(name: str) -> str:
    """Python's name for an encoding that a user gave."""
    if codec := _codec(name):
        return codec
    raise ArenaError(f"{option('encoding', name)} names no known encoding; try utf-8, cp1252, gbk, big5 or shift_jis")


def decode_games(data: bytes, encoding: str | None = None) -> Iterator[Passage]:
    """The whole file, in order. `encoding` overrides every `CA`."""
    if encoding is not None:
        codec = check_encoding(encoding)
        yield _first_that_fits(data, _with_superset(codec)) or _damaged(data, codec)
        return
    starts = [root.start() for root in _ROOT.finditer(data)]
    inherited = _label(data)
    if not starts and inherited is None:
        # In UTF-16 and UTF-32 no root shows, and `CA` is left over from before the file was saved that way.
        codec = guess_encoding(data[: len(data) - len(data) % 4])
        text = data.decode(codec, "replace")
        yield Passage(text, None if codec.startswith("utf") or text.isascii() else _assumed(codec, None))
        return
    for start, end in zip([0, *starts[1:]], [*starts[1:], len(data)], strict=True):
        label = _label(game := data[start:end])
        inherited = label or inherited
        yield _decode_game(game, label, inherited)


def _decode_game(data: bytes, label: str | None, inherited: str | None) -> Passage:
    """`inherited` is the collection's latest `CA`, which is all that some programs write."""
    codec = _codec(inherited) if inherited else None
    if codec is None or codec in ("ascii", *_LATIN) or _ASCII.decode(codec, "replace") != _ASCII.decode():
        codec, order = "utf-8", ["utf-8", *(["cp1252", "iso8859-1"] if label and codec in _LATIN else [])]
    elif label is None or data.startswith(codecs.BOM_UTF8):
        order = ["utf-8", *_with_superset(codec)]
    else:
        order = [codec, "utf-8", *_with_superset(codec)[1:]]  # An editor may have saved it as UTF-8 and left `CA`.
    if passage := _first_that_fits(data, order):
        return Passage(passage.text, _doubt(data, passage.text, label) if label else None)
    # A few bad characters among good ones are damage. With more, the encoding is another.
    damaged = _damaged(data, codec)
    lost = damaged.text.count("\ufffd")
    if 2 * lost <= len(re.findall(r"[^\x00-\x7f]", damaged.text)):
        return damaged if label else Passage(damaged.text, _assumed(codec, None))
    guess = guess_encoding(data, EIGHT_BIT)
    return Passage(data.decode(guess), _assumed(guess, label))


def _doubt(data: bytes, text: str, label: str) -> str | None:
    """A warning for a game that is valid UTF-8 but declares something else."""
    as_utf8 = _first_that_fits(data, ["utf-8"])
    if as_utf8 is None or data.isascii() or data.startswith(codecs.BOM_UTF8) or _codec(label) == "utf-8":
        return None
    if as_utf8.text == text:
        return _assumed("utf-8", label)
    if not _LIKE_WORDS.search(as_utf8.text):
        return None
    return f"read as CA[{label}] declares, but it may be UTF-8; if names look wrong, give {option('encoding', 'utf-8')}"


def _label(data: bytes) -> str | None:
    declaration = _DECLARATION.search(data)
    return declaration[1].decode().strip() if declaration else None


def _codec(label: str) -> str | None:
    name = label.strip().lower().removeprefix("x-")
    try:
        _ASCII.decode(name := _ALIASES.get(name, name), "replace")  # Python also has codecs that are not for text.
    except (LookupError, ValueError):
        return None
    return codecs.lookup(name).name


def _with_superset(codec: str) -> list[str]:
    return [codec, _SUPERSETS[codec]] if codec in _SUPERSETS else [codec]


def _first_that_fits(data: bytes, order: list[str]) -> Passage | None:
    for codec in order:
        try:
            return Passage(data.decode(codec))
        except UnicodeError:
            continue
    return None


def _damaged(data: bytes, codec: str) -> Passage:
    text = data.decode(_with_superset(codec)[-1], "replace")
    return Passage(text, f"some bytes are not valid {codec}, and were replaced by \ufffd")


def _assumed(codec: str, label: str | None) -> str:
    cause = f"CA[{label}] does not fit the text" if label else "no encoding is declared"
    name = {"cp1252": "Windows-1252 (cp1252)", "latin_1": "Latin-1"}.get(codec, codec.upper())
    return f"{cause}, so the encoding {name} was assumed; if names look wrong, give {option('encoding')}"
