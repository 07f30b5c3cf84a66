"""What the names of a checkpoint's tensors and modules tell about them."""

import re
from collections.abc import Iterable

from records.files.writing import printable

WRAPPER = (
    r"(?:_orig_mod|_?module|_checkpoint_wrapped_module|_fsdp_wrapped_module|_fpw_module|_forward_module"
    r"|_original_module)\."
)
"""What `torch.compile`, the parallel wrappers and activation checkpointing insert into a path."""

_TRAINING_WORDS = re.compile(r"loss(es|fn)?|criterion|criteria|metrics?|accuracy")
_STATE_WORDS = re.compile(r"opt|optim\w*|sched\w*|rng|loops|callbacks")


def words(name: str) -> list[str]:
    """The words of a name, in lower case. `bestEMAModel_2` has best, ema and model."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def unwrapped(name: str) -> str:
    return re.sub(rf"(?<=\.){WRAPPER}", "", name)


def plain_path(name: str) -> str:
    """A dotted path without the wrappers in it, the first included."""
    return unwrapped(f".{name}")[1:]


def is_for_training(name: str) -> bool:
    """Whether it belongs to a loss or a metric."""
    return any(map(_TRAINING_WORDS.fullmatch, words(name)))


def is_trainer_state(name: str) -> bool:
    """Whether it belongs to an optimiser, a scheduler or a random generator, which any checkpoint may hold."""
    return any(map(_STATE_WORDS.fullmatch, words(name))) or bool(re.search(r"(^|\.)state\.[0-9]+\.|random_state", name))


def quoted(names: Iterable[str], limit: int = 6) -> str:
    """Names from a file, fit to print: "`a`, `b` and 3 more"."""
    listed = list(names)
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(f"`{printable(name):.80}`" for name in listed[:limit]) + more
