"""Telling that training ran out of memory, which each library reports in its own way."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from players.networks.backends import devices
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_HOST_IS_FULL = re.compile(r"allocate memory|bad_alloc|can't start new thread|could not create a primitive", re.I)


def is_out_of_memory(error: BaseException) -> bool:
    """Whether a GPU's memory or the machine's own ran out."""
    if isinstance(error, MemoryError) or devices.is_out_of_memory(error):
        return True
    return isinstance(error, RuntimeError) and bool(_HOST_IS_FULL.search(str(error)))


@contextmanager
def explaining_memory(*options: str) -> Iterator[None]:
    """Turn running out of memory into one line, which names the options that would need less."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise ArenaError(f"training ran out of memory; lower one of {', '.join(map(option, options))}") from error
