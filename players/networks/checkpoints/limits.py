"""Limits on a checkpoint, each checked before the memory is allocated. The largest real network has 11M parameters."""

from referee.support.errors import ArenaError

MAX_FILE_BYTES = 2 << 30
"""For a file, for the shards of one set together, and for what a gzip or zip file unpacks to."""
MAX_PARAMETERS = 200_000_000
MAX_BLOCKS = 1000
MAX_TENSORS = 200_000
MAX_PICKLE_INSTRUCTIONS = 20_000_000
MAX_JSON_BYTES = 32 << 20
"""For a safetensors header, and for the index of a set of shards."""


def check_size(size: int, what: str) -> None:
    if size > MAX_FILE_BYTES:
        raise ArenaError(f"{what} is over the limit of {MAX_FILE_BYTES >> 30} GiB; save the network's state dict alone")


def check_parameters(count: int) -> None:
    if count > MAX_PARAMETERS:
        raise ArenaError(f"its network is over the limit of {MAX_PARAMETERS:,} parameters")
