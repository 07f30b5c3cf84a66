"""Checkpoints that load although they are not completely written.

A writer may give a safetensors file its full size first, and then fill it. Shards are replaced one after another, so
for a while a set mixes two networks. Both are valid files, so only their state shows the difference.
"""

import hashlib
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from arena.entrants.registration.discovery import files_of
from players.networks.checkpoints import shards
from records.db.checkpoints import Checkpoint, Stamp
from records.files.database_files import open_input, read_input

_TAIL_BYTES = 64
_SHARD_SKEW_NS = 10**9
"""Shards that are written side by side may be finished this much out of order."""


def has_blank_tail(checkpoint: Path) -> bool:
    """Whether one of its safetensors files ends in zeros, as one does that was allocated and is not yet filled."""
    return any(map(_ends_in_zeros, files_of(checkpoint)))


def written_part(checkpoint: Path) -> str | None:
    """Describe what has been written of a checkpoint with a blank tail: which file, how many bytes, and their hash."""
    for index, file in enumerate(files_of(checkpoint)):
        if _ends_in_zeros(file):
            data = read_input(file).rstrip(b"\0")
            return f"{index}:{len(data)}:{hashlib.sha256(data).hexdigest()}"
    return None


def may_mix_shards(checkpoint: Path, stamp: Stamp, before: Stamp | None) -> bool:
    """Whether some shards seem to be left from an earlier network.

    Args:
        checkpoint: The checkpoint.
        stamp: Its files' state now.
        before: Their state when it was last taken to be whole, if it ever was.
    """
    now = _shard_times(checkpoint, stamp)
    if before and len(before) == len(stamp) and len(now) > 1:
        is_same = [old == new for old, new in zip(_shard_times(checkpoint, before), now, strict=True)]
        return any(is_same) and not all(is_same)
    return any(later < earlier - _SHARD_SKEW_NS for earlier, later in pairwise(now))


def completes(checkpoint: Path, stamp: Stamp, earlier: Checkpoint) -> bool:
    """Whether the checkpoint, as it is now, is the finished form of the one that was registered from its path."""
    if not earlier.stamp or [size for size, *_ in earlier.stamp] != [size for size, *_ in stamp]:
        return False
    if earlier.written_part:
        index, length, digest = earlier.written_part.split(":")
        with suppress(OSError):
            if hashlib.sha256(read_input(files_of(checkpoint)[int(index)])[: int(length)]).hexdigest() == digest:
                return True
    # Only the last shards have been rewritten since, and they were older than all the others at the time.
    old, new = _shard_times(checkpoint, earlier.stamp), _shard_times(checkpoint, stamp)
    kept = sum(first == second for first, second in zip(old, new, strict=True))
    return 0 < kept < len(old) and old[:kept] == new[:kept] and max(old[kept:]) < min(old[:kept])


def _shard_times(checkpoint: Path, stamp: Stamp) -> list[int]:
    """The modification times of a sharded checkpoint's weight files, in the order of their names."""
    if not (shards.is_index(checkpoint) or shards.is_shard(checkpoint)):
        return []
    stamped = zip(files_of(checkpoint), stamp, strict=False)
    return [modified for file, (_, modified, _) in stamped if not shards.is_index(file)]


def _ends_in_zeros(file: Path) -> bool:
    with suppress(OSError):
        if file.suffix == ".safetensors" and file.is_file():
            with open_input(file) as opened:
                opened.seek(-_TAIL_BYTES, 2)
                return not any(opened.read())
    return False
