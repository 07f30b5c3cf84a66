"""Writing a record with comments and variations, for SGF viewers. Its main line reads back as the same game.

It is for people, so its text has SGF's own escapes, and is not percent-encoded for the reference engine.
"""

from collections.abc import Mapping
from typing import NamedTuple

from records.record import Record
from records.sgf.properties import escape
from records.sgf.writer import header_lines, turn_nodes
from referee.types import letters


class Annotation(NamedTuple):
    """What to add at one turn: a comment, and perhaps a better turn in its place, with a comment of its own."""

    comment: str
    variation: tuple[int, ...] = ()
    variation_comment: str = ""


def write_annotated(record: Record, annotations: Mapping[int, Annotation]) -> str:
    """The record as SGF, with comments and variations. `annotations` maps a turn's number to what is added there."""
    rest = ""
    for number, node in reversed(list(enumerate(turn_nodes(record), 1))):
        note = annotations.get(number)
        rest = f"\n{node}{_comment(note.comment) if note else ''}{rest}"
        if note and note.variation:
            values = "".join(f"[{letters(action)}]" for action in note.variation)
            rest = f"\n({rest.lstrip()})\n({node[:2]}{values}{_comment(note.variation_comment)})"
    return "\n".join(header_lines(record, escape)) + rest + ")\n"


def _comment(text: str) -> str:
    return f"C[{escape(text)}]" if text else ""
