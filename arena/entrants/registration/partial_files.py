"""Detection of checkpoints that load without error although they are not completely written.

A writer may preallocate a safetensors file at its full size and then fill it. Shards are replaced one at a time, so for
a while a sharded checkpoint mixes two networks. The files are valid in both cases, so the only signs are trailing zeros
and modification times.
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
"""The nanoseconds by which a checkpoint's shard may be older than the previous shard, and still count as the same save.

Shards that are written in parallel can finish slightly out of order.
"""


def has_blank_tail(checkpoint: Path) -> bool:
    """Return whether any of a checkpoint's safetensors files ends in zeros, as a preallocated, unfilled file does."""
    return any(map(_ends_in_zeros, files_of(checkpoint)))


def written_part(checkpoint: Path) -> str | None:
    """Return a fingerprint of the data written so far to a checkpoint that ends in zeros.

    Returns:
        `INDEX:LENGTH:SHA256`, where INDEX is the position in `files_of` of the first file that ends in zeros, and the
        length and hash are those of its bytes before the zeros. None if no file ends in zeros.
    """
    for index, file in enumerate(files_of(checkpoint)):
        if _ends_in_zeros(file):
            data = read_input(file).rstrip(b"\0")
            return f"{index}:{len(data)}:{hashlib.sha256(data).hexdigest()}"
    return None


def may_mix_shards(checkpoint: Path, stamp: Stamp, before: Stamp | None) -> bool:
    """Return whether some shards of a checkpoint seem to be left over from an earlier network.

    Args:
        checkpoint: The checkpoint's path.
        stamp: The current sizes and times of its files.
        before: Their sizes and times when the checkpoint was last considered complete, or None if it never was.
    """
    now = _shard_times(checkpoint, stamp)
    if before and len(before) == len(stamp) and len(now) > 1:
        is_same = [old == new for old, new in zip(_shard_times(checkpoint, before), now, strict=True)]
        return any(is_same) and not all(is_same)
    return any(later < earlier - _SHARD_SKEW_NS for earlier, later in pairwise(now))


def completes(checkpoint: Path, stamp: Stamp, earlier: Checkpoint) -> bool:
    """Return whether a checkpoint is the finished version of a half-written one that was registered from the same path.

    Args:
        checkpoint: The checkpoint's path.
        stamp: The current sizes and times of its files.
        earlier: The database row of the earlier registration.
    """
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
    """Return the modification time in nanoseconds of each shard, in order of name.

    An unsharded checkpoint gives `[]`.
    """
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
