"""The secrets of remote entrants. Each is a file that only its owner can read, as others may read the database."""

import secrets
from pathlib import Path

from records.files import atomic_write


def read_or_draw(folder: Path, identity: str) -> str:
    """The entrant's secret, from the database's `folder`. Call it in a transaction, so that only one is drawn."""
    if (secret := read(folder, identity)) is None:
        write(folder, identity, secret := secrets.token_hex(16))
    return secret


def read(folder: Path, identity: str) -> str | None:
    path = _path(folder, identity)
    return path.read_text().strip() if path.exists() else None


def write(folder: Path, identity: str, secret: str) -> None:
    atomic_write(_path(folder, identity), secret.encode(), private=True)


def remove(folder: Path, identity: str) -> None:
    _path(folder, identity).unlink(missing_ok=True)


def _path(folder: Path, identity: str) -> Path:
    return folder / "secrets" / identity.encode().hex()
