"""Helpers that parse and classify the dotted names of a checkpoint's tensors and modules."""

import re
from collections.abc import Iterable

from records.files.writing import printable

WRAPPER = (
    r"(?:_orig_mod|_?module|_checkpoint_wrapped_module|_fsdp_wrapped_module|_fpw_module|_forward_module"
    r"|_original_module)\."
)
"""A regex for the path component that `torch.compile`, data-parallel wrappers or activation checkpointing insert."""

_TRAINING_WORDS = re.compile(r"loss(es|fn)?|criterion|criteria|metrics?|accuracy")
_STATE_WORDS = re.compile(r"opt|optim\w*|sched\w*|rng|loops|callbacks")


def words(name: str) -> list[str]:
    """Split a name into lower-case words. For example, `bestEMAModel_2` gives `best`, `ema` and `model`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def unwrapped(name: str) -> str:
    """Remove wrapper components, such as `_orig_mod.`, from a dotted path, except at the very start of the path."""
    return re.sub(rf"(?<=\.){WRAPPER}", "", name)


def plain_path(name: str) -> str:
    """Remove all wrapper components, such as `_orig_mod.` or `module.`, from a dotted path, including a leading one."""
    return unwrapped(f".{name}")[1:]


def is_for_training(name: str) -> bool:
    """Return whether a tensor's or module's name suggests that it belongs to a loss function or a metric."""
    return any(map(_TRAINING_WORDS.fullmatch, words(name)))


def is_trainer_state(name: str) -> bool:
    """Return whether a name suggests the state of an optimiser, scheduler or RNG, which any checkpoint may include."""
    return any(map(_STATE_WORDS.fullmatch, words(name))) or bool(re.search(r"(^|\.)state\.[0-9]+\.|random_state", name))


def quoted(names: Iterable[str], limit: int = 6) -> str:
    """Format at most `limit` names for a message, as in "`a`, `b` and 3 more". Each name is made safe to print."""
    listed = list(names)
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(f"`{printable(name):.80}`" for name in listed[:limit]) + more
