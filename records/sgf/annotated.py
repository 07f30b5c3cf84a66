"""Writing a game as SGF with comments and variations, for SGF viewers. The main line reads back as the same game.

These files are meant for people, so text uses SGF's backslash escapes rather than the percent-encoding that
PathogenEngine needs.
"""

from collections.abc import Mapping
from typing import NamedTuple

from records.record import Record
from records.sgf.properties import escape
from records.sgf.writer import header_lines, turn_nodes
from referee.types import letters


class Annotation(NamedTuple):
    """The annotation of one turn: a comment and, optionally, the actions of a better turn with their own comment."""

    comment: str
    variation: tuple[int, ...] = ()
    variation_comment: str = ""


def write_annotated(record: Record, annotations: Mapping[int, Annotation]) -> str:
    """Return a game as SGF with comments and variations. `annotations` is keyed by turn number, starting from 1."""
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
