from .record import Record as Record
from .sgf.grammar import SgfError as SgfError
from .sgf.reader import read_sgf as read_sgf
from .sgf.writer import write_sgf as write_sgf
