"""The paths of the checkpoints that the arena stores for outside programs.

A player that is an outside program may be registered with a checkpoint. The arena copies the checkpoint, and replaces
`{path}` in the program's command with the path of the copy.

Each copy has its own folder under the database's `.files` folder, and keeps its file name, from which many frameworks
infer the format. An entrant refers to the copy by the key `SHA256/NAME`, so no absolute path is stored.
"""

import hashlib
import re
from pathlib import Path

from records.db.database import Store
from records.files.writing import printable
from referee.support.errors import ArenaError

PATH_FIELD = "{path}"
"""The placeholder in a program's command that is replaced by the path of the program's stored checkpoint."""
_KEY = re.compile(r"[0-9a-f]{64}/(?!\.\.?$)[^/\0]+")


def key_for(sha256: str, name: str) -> str:
    """Return the key `SHA256/NAME` of a stored checkpoint, given the hash of its contents and its file or
    folder name.
    """
    return f"{sha256}/{printable(name)}"


def hash_in(key: str) -> str:
    """Return the hash of the contents of the checkpoint with this key."""
    return key.partition("/")[0]


def root_of(store: Store) -> Path:
    """Return the folder under which the checkpoints of all outside programs are stored."""
    return store.folder / "checkpoints"


def path_of(store: Store, key: str) -> Path:
    """Return the path of a program's stored checkpoint, whether or not it exists. Raise `ArenaError` for a malformed
    key.
    """
    if not _KEY.fullmatch(key):
        raise ArenaError(f"the database's reference to a checkpoint, {key!r:.100}, is damaged")
    return root_of(store) / _folder_name(key) / key.partition("/")[2]


def folders_in_use(store: Store) -> set[str]:
    """Return the names of the folders under `root_of` that hold a checkpoint that some entrant still uses."""
    return {_folder_name(key) for (key,) in store.execute("SELECT checkpoint FROM entrants WHERE checkpoint NOT NULL")}


def _folder_name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]
