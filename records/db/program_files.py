"""The locations of programs' checkpoints: the copies that are passed to a command in place of `{path}`.

Each copy has its own folder under the database's `.files` folder, and keeps its file name, from which many frameworks
infer the format. An entrant refers to it by the key `SHA256/NAME`, so no absolute path is stored.
"""

import hashlib
import re
from pathlib import Path

from records.db.database import Store
from records.files.writing import printable
from referee.support.errors import ArenaError

PATH_FIELD = "{path}"
"""The text in a command that stands for the path of the copy."""
_KEY = re.compile(r"[0-9a-f]{64}/(?!\.\.?$)[^/\0]+")


def key_for(sha256: str, name: str) -> str:
    """Return the key of a checkpoint, given the hash of its contents and the name of its file or folder."""
    return f"{sha256}/{printable(name)}"


def hash_in(key: str) -> str:
    """Return the hash of the contents of the checkpoint with this key."""
    return key.partition("/")[0]


def root_of(store: Store) -> Path:
    """Return the folder that holds the folders of all copies."""
    return store.folder / "checkpoints"


def path_of(store: Store, key: str) -> Path:
    """Return the path of a copy, whether or not it exists. Raise `ArenaError` if the key is malformed."""
    if not _KEY.fullmatch(key):
        raise ArenaError(f"the database's reference to a checkpoint, {key!r:.100}, is damaged")
    return root_of(store) / _folder_name(key) / key.partition("/")[2]


def folders_in_use(store: Store) -> set[str]:
    """Return the names of the folders under `root_of` whose copies an entrant uses."""
    return {_folder_name(key) for (key,) in store.execute("SELECT checkpoint FROM entrants WHERE checkpoint NOT NULL")}


def _folder_name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]
