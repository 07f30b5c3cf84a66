"""Size limits for checkpoints, checked before memory is allocated. The largest real network has 11M parameters."""

from referee.support.errors import ArenaError

MAX_FILE_BYTES = 2 << 30
"""The size limit for one file, for all shards of a checkpoint together, and for a decompressed gzip or zip file."""
MAX_PARAMETERS = 200_000_000
MAX_BLOCKS = 1000
MAX_TENSORS = 200_000
MAX_PICKLE_INSTRUCTIONS = 20_000_000
MAX_JSON_BYTES = 32 << 20
"""The size limit for a safetensors header, and for the index file of a sharded checkpoint."""


def check_size(size: int, what: str) -> None:
    """Raise `ArenaError` if `size`, in bytes, exceeds `MAX_FILE_BYTES`. `what` is the subject of the error message."""
    if size > MAX_FILE_BYTES:
        raise ArenaError(f"{what} is over the limit of {MAX_FILE_BYTES >> 30} GiB; save the network's state dict alone")


def check_parameters(count: int) -> None:
    if count > MAX_PARAMETERS:
        raise ArenaError(f"the network is over the limit of {MAX_PARAMETERS:,} parameters")
