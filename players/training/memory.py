"""Telling that training ran out of memory, which each library reports in its own way."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from referee.errors import ArenaError
from referee.runtime.wording import option

_SIGNS = re.compile(
    r"out of memory|allocate memory|bad_alloc|can't start new thread|could not create a primitive", re.I
)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and bool(_SIGNS.search(str(error))))


@contextmanager
def explaining_memory(*options: str) -> Iterator[None]:
    """Turn running out of memory into one line, which names the options that would need less."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise ArenaError(f"training ran out of memory; lower one of {', '.join(map(option, options))}") from error
