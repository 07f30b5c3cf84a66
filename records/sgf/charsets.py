"""Decoding an SGF file with the encoding that the user names, or else as Unicode or as its `CA` property declares."""

import codecs
import re
from json import detect_encoding
from typing import NamedTuple

import webencodings

from records.sgf.grammar import SgfError
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_CA_PROPERTY = re.compile(rb"\bCA\s*+\[\s*+([\w.:-][\w .:-]{0,30})\]")
_ASCII_SAMPLE = b"(;CA[+\\n])"
_DEFAULT_CODEC = "cp1252"
"""SGF's default encoding is Latin-1. Windows-1252 is the superset that programs really write."""


class DecodedText(NamedTuple):
    """The text of an SGF file, with a warning if its encoding was ambiguous."""

    text: str
    warning: str | None = None


def check_encoding(name: str) -> str:
    """Return Python's codec name for an encoding that the user named, or raise `ArenaError` if it is unknown."""
    if (codec := _codec_for(name)) is None:
        raise ArenaError(
            f"{option('encoding', name)} names no known encoding; try utf-8, cp1252, gbk, big5 or shift_jis"
        )
    return codec


def decode_sgf(data: bytes, encoding: str | None = None) -> DecodedText:
    """Decode a whole SGF file.

    UTF-8 is tried before `CA`, because text editors save a file as UTF-8 without updating that property.

    Args:
        data: The file's contents.
        encoding: The encoding that the user named. It overrides `CA`, but not a byte order mark, UTF-16 or UTF-32.

    Raises:
        SgfError: If no candidate encoding fits, or if the file is not Unicode and declares several encodings.
        ArenaError: If `encoding` is unknown.
    """
    chosen = None if encoding is None else check_encoding(encoding)
    if (unicode := detect_encoding(data)) != "utf-8":
        return DecodedText(_decode(data, unicode, unicode.upper().removesuffix("-SIG")))
    if chosen:
        return DecodedText(_decode(data, chosen, option("encoding", encoding)))
    declared, advice = _declared_encodings(data), f"if names look wrong, give {option('encoding')}"
    if (text := _try_decode(data, "utf-8")) is not None:
        for codec, label in declared.items():
            if _try_decode(data, codec) not in (None, text):
                return DecodedText(text, f"the text is valid both as UTF-8 and as {label}; UTF-8 was assumed; {advice}")
        return DecodedText(text)
    if len(declared) > 1:
        first, second, *_ = declared.values()
        raise SgfError(f"the file declares both {first} and {second}; split it, or give {option('encoding')}")
    if declared:
        return DecodedText(_decode(data, *declared.popitem()))
    text = _decode(data, _DEFAULT_CODEC, "UTF-8 or Windows-1252, and no known encoding is declared")
    return DecodedText(text, f"no known encoding is declared, so Windows-1252 (cp1252) was assumed; {advice}")


def _decode(data: bytes, codec: str, description: str) -> str:
    """Decode `data` with `codec`, or raise an `SgfError` at the line of the first invalid byte.

    `description` is the phrase by which the error message refers to the encoding.
    """
    try:
        return data.decode(codec)
    except UnicodeError as error:
        advice = f"give the file's real encoding with {option('encoding')}, or repair the file"
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise SgfError(f"some bytes do not fit {description}; {advice}", line) from None


def _try_decode(data: bytes, codec: str) -> str | None:
    try:
        return data.decode(codec)
    except UnicodeError:
        return None


def _declared_encodings(data: bytes) -> dict[str, str]:
    """Return the file's `CA` properties, such as `CA[GB2312]`, keyed by Python's codec name.

    Unknown encodings are ignored. So are those that do not extend ASCII, since the property itself was read as ASCII.
    """
    labels = (label.decode().strip() for label in dict.fromkeys(_CA_PROPERTY.findall(data)))
    return {
        codec: f"CA[{label}]"
        for label in labels
        if (codec := _codec_for(label)) and _try_decode(_ASCII_SAMPLE, codec) == _ASCII_SAMPLE.decode()
    }


def _codec_for(label: str) -> str | None:
    """Return Python's codec name for a web (WHATWG) or Python encoding label, or None if the label is unknown."""
    try:
        on_the_web = webencodings.lookup(label)
        codec = codecs.lookup(on_the_web.codec_info.name if on_the_web else label).name
        "".encode(codec)  # Raises for codecs that are not text encodings, such as `hex`.
    except (LookupError, ValueError):
        return None
    return codec
