"""Key files, which let a player connect to a referee on another machine."""

import ipaddress
import re
from pathlib import Path

import msgspec

from records.files.database_files import read_input
from referee.support.errors import ArenaError


class Keys(msgspec.Struct, frozen=True):
    """The contents of a key file: the entrant's name and secret, and three CURVE keys in Z85 encoding."""

    name: str
    secret: str
    server_key: str
    public_key: str
    secret_key: str


def read_keys(path: Path) -> Keys:
    """Read a key file that `arena keys` wrote. Raise `ArenaError` if it is not one, or is damaged."""
    try:
        keys = msgspec.json.decode(read_input(path).removeprefix(b"\xef\xbb\xbf"), type=Keys)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ArenaError(f"{path} is not a key file from `arena keys` ({error})") from None
    z85 = r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}"
    if not all(re.fullmatch(z85, key) for key in (keys.server_key, keys.public_key, keys.secret_key)):
        raise ArenaError(f"{path} is damaged: each key must be 40 characters of Z85 text; copy the file again")
    return keys


def is_local(endpoint: str) -> bool:
    """Return whether an endpoint is ipc or loopback, so that only this machine can reach it.

    Raises:
        ArenaError: If it is not a valid ipc or tcp endpoint.
    """
    if re.fullmatch(r"ipc://.+", endpoint):
        return True
    parts = re.fullmatch(r"tcp://(\[[0-9a-fA-F:.]+\]|[\w.*-]+):([0-9]{1,5}|\*)", endpoint)
    if parts is None or (parts[2] != "*" and int(parts[2]) > 65535):
        raise ArenaError(f"{endpoint!r} is not an endpoint; write it like tcp://127.0.0.1:5555")
    try:
        return ipaddress.ip_address(parts[1].strip("[]")).is_loopback
    except ValueError:
        return parts[1] == "localhost"
