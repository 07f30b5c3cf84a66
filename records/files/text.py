"""Reading text files that cannot declare an encoding, such as CSV."""

from contextlib import suppress
from json import detect_encoding
from pathlib import Path

from records.files.database_files import read_input
from referee.support.errors import ArenaError


def read_text(path: Path) -> str:
    """Read a file as Unicode, or else as Windows-1252, in which Excel saves CSV.

    Returns:
        The text, without any byte order mark.

    Raises:
        ArenaError: If the file is valid in neither encoding.
    """
    data = read_input(path)
    for codec in (detect_encoding(data), "cp1252"):
        with suppress(UnicodeError):
            return data.decode(codec)
    raise ArenaError(f"{path}: the text is neither Unicode nor Windows-1252; save it as UTF-8")
