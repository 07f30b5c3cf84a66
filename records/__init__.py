"""Game records: SGF, the SQLite store, and stored weights."""

from typing import TYPE_CHECKING

from records.record import Record
from records.sgf.grammar import SgfError
from records.sgf.writer import write_sgf
from referee import lazy

if TYPE_CHECKING:
    from records.sgf.reader import read_sgf
else:
    __getattr__ = lazy.exports(__name__, {"read_sgf": "sgf.reader"})

__all__ = ["Record", "SgfError", "read_sgf", "write_sgf"]
