"""Detection of out-of-memory errors during training, which each library reports in a different way."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from players.networks.backends import devices
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_HOST_IS_FULL = re.compile(r"allocate memory|bad_alloc|can't start new thread|could not create a primitive", re.I)


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether an exception means that GPU memory or host memory ran out."""
    if isinstance(error, MemoryError) or devices.is_out_of_memory(error):
        return True
    return isinstance(error, RuntimeError) and bool(_HOST_IS_FULL.search(str(error)))


@contextmanager
def explaining_memory(*options: str) -> Iterator[None]:
    """Convert an out-of-memory error in the block into an `ArenaError` that tells the user to lower one of
    `options`.
    """
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise ArenaError(f"training ran out of memory; lower one of {', '.join(map(option, options))}") from error
