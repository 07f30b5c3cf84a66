"""The passwords (*secrets*) of players that connect to the referee themselves, and the path of the referee's private
key.

They are kept in files that only their owner can read, because other users may be able to read the database.
"""

import secrets
import shutil
from pathlib import Path

from records.files.database_files import read_input
from records.files.writing import atomic_write

_SECRETS, _SERVER_KEY = "secrets", "server.key"
PRIVATE_NAMES = frozenset({_SECRETS, _SERVER_KEY})
"""The entries of a database's `.files` folder that must not be shared."""


def read_or_draw(folder: Path, identity: str) -> str:
    """Return an entrant's secret from the database's `folder`, generating the secret if there is none.

    Call this inside a transaction, so that two processes cannot generate different secrets.
    """
    if (secret := read(folder, identity)) is None:
        write(folder, identity, secret := secrets.token_hex(16))
    return secret


def read(folder: Path, identity: str) -> str | None:
    path = _path(folder, identity)
    return read_input(path).decode().strip() if path.exists() else None


def write(folder: Path, identity: str, secret: str) -> None:
    atomic_write(_path(folder, identity), secret.encode(), private=True)


def remove(folder: Path, identity: str) -> None:
    _path(folder, identity).unlink(missing_ok=True)


def exists(folder: Path, identity: str) -> bool:
    return _path(folder, identity).exists()


def remove_all(folder: Path) -> None:
    """Remove every entrant's secret from a database's folder."""
    if (folder / _SECRETS).exists():
        shutil.rmtree(folder / _SECRETS)


def server_key_path(folder: Path) -> Path:
    return folder / _SERVER_KEY


def _path(folder: Path, identity: str) -> Path:
    return folder / _SECRETS / identity.encode().hex()
