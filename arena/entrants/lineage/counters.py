"""Detection of a path's counters: the numbers that give a checkpoint's generation and step.

A label such as `gen` or `step` identifies a counter in a single path. An unlabelled ("bare") number or a date is taken
as a counter only if similar paths, which differ from this one only in their numbers, support that.
"""

from dataclasses import replace
from itertools import pairwise

from arena.entrants.lineage.families import FOLDERS_READ, ParsedPath, Slot, rise_together, varying_slots
from arena.entrants.lineage.tokens import (
    METRIC_WORDS,
    SETTING_WORDS,
    STEP_RANK,
    USUAL_WORDS,
    Token,
    TokenizedPath,
    counter_rank,
)

_LARGEST_SIZE = 2048
"""The largest unlabelled number that is considered a plausible network width or depth."""


def labelled_counters(tokenized: TokenizedPath) -> list[Token]:
    """Return the numbers in a path that are labelled as training counters, such as `gen3` or `step=400`.

    The largest unit comes first: generation, then epoch, then step.
    """
    file_depth = len(tokenized.parts) - 1
    near = [token for token in tokenized.tokens if token.rank is not None and token.depth >= file_depth - FOLDERS_READ]
    if not near:
        return []
    counters = [token for token in near if token.depth == near[-1].depth]
    counters = [token for token in counters if not token.label.endswith("s")] or counters  # `epochs=50` is a limit.
    last = tokenized.tokens[-1]
    has_own_number = counters[0].depth < file_depth == last.depth and last.is_count and last.label not in METRIC_WORDS
    is_in_a_name = counters[0].rank != 0 and not _is_whole_name(counters[0], tokenized)
    if has_own_number and last.is_padded and last.value and _is_bare(last):
        counters = [replace(last, label="step")]  # `gen3/model_0500.pt`
    elif has_own_number and is_in_a_name and tokenized.parts[-1].endswith(f"_{last.text}"):
        return []  # `my_checkpoint2_runs/net_5.pt`
    counters.sort(key=_rank)
    for token in reversed(near):
        # A counter in an outer folder is used only if its unit is larger, as in `gen3/epoch5.pt`. In
        # `n=3_step=2/iter5.pt`, the folder is just the name of a trial.
        is_larger = token.depth < counters[0].depth and _rank(token) < _rank(counters[0])
        if is_larger and not token.label.endswith("s") and (token.rank == 0 or _is_whole_name(token, tokenized)):
            counters.insert(0, token)
    return counters


def has_only_constant_folder_counters(files: list[ParsedPath]) -> bool:
    """Return whether a number such as `round2` is just part of a folder's name, and does not count training progress.

    That is so if the number is the same in all the paths, while a date or an unlabelled number below that folder
    varies. An example is `round2/model_20250301.pt` beside `round2/model_20250302.pt`.
    """
    first = files[0]
    is_in_folder = bool(first.counters) and first.counters[-1].depth < first.file_depth
    is_constant = len({file.count for file in files}) == 1
    slots = varying_slots(files)
    return (
        is_in_folder and is_constant and any(slot.label in ("", "date") and slot.depth > first.anchor for slot in slots)
    )


def choose_bare_counter(files: list[ParsedPath]) -> Slot | None:
    """Return the unlabelled number or date that gives the training order of similar paths, or None if ambiguous.

    This is for paths such as `model_500.pt`, in which no number has a label such as `gen` or `step`.
    """
    if files[0].anchor < files[0].file_depth:  # A number in a folder's name is often a seed, job or version.
        return None
    shared = [slot for slot in files[0].fields if all(slot in file.fields for file in files)]
    unnamed = [slot for slot in shared if slot.label not in SETTING_WORDS | METRIC_WORDS]
    varying = [slot for slot in unnamed if slot in varying_slots(files)]
    numbers = [slot for slot in varying or unnamed if all(file.fields[slot].is_count for file in files)]
    counting = [slot for slot in numbers if _looks_like_a_count([file.fields[slot] for file in files], len(numbers))]
    if len(counting) > 1 and all(file.fields[counting[-1]].label in USUAL_WORDS for file in files):
        return counting[-1]
    if len(counting) == 1:
        return counting[0]
    dates = [slot for slot in varying if slot.label == "date"]
    return dates[-1] if dates and not counting else None


def demote_counters_that_are_settings(files: list[ParsedPath]) -> None:
    """Reclassify a number that seemed to count training progress as a hyperparameter, if the paths show that it is one.

    In `step=3-iter_5.pt`, the smaller unit (`step`) is written before the larger one, so `step=3` may be a
    hyperparameter. The same doubt arises if both numbers have the same unit. The first number is then kept as a counter
    only if the two numbers rise together across the paths. `files` is modified in place.
    """
    if len({len(file.counters) for file in files}) > 1 or len(files[0].counters) < 2:
        return
    outer, inner = files[0].counters[0], files[0].counters[-1]
    is_inverted = inner.position < outer.position or _rank(inner) == _rank(outer)
    if is_inverted and not rise_together([(file.count[0], file.count[-1]) for file in files]):
        index = -1 if inner.position < outer.position else 0
        for file in files:
            token = file.counters.pop(index)
            file.fields[Slot(token.depth, token.label, -1)] = token


def generation_and_step(counters: list[Token]) -> tuple[int | None, int | None]:
    """Return the (generation, step) given by the numbers in a path that count training progress, largest unit first.

    With several numbers, the first is the generation and the last is the step: `gen3/step400.pt` gives (3, 400). A
    single number is interpreted by the word before it:

    - `step_400.pt` gives (400, 400).
    - `gen3.pt` and `epoch3.pt` give (3, None).
    - `model_400.pt` and `game.pth.400`, which name no unit, give (None, 400).
    """
    outer, inner = counters[0], counters[-1]
    if len(counters) > 1:
        return int(outer.value), int(inner.value)
    if not outer.label or outer.key == ".":
        return None, int(outer.value)
    return int(outer.value), int(outer.value) if outer.label.removesuffix("s") == "step" else None


def _is_whole_name(counter: Token, tokenized: TokenizedPath) -> bool:
    """Return whether a counter such as `epoch5` makes up the whole name of its folder or file."""
    return sum(token.depth == counter.depth for token in tokenized.tokens) == 2


def _rank(counter: Token) -> int:
    rank = counter_rank(counter.label)
    return STEP_RANK if rank is None else rank


def _is_bare(token: Token) -> bool:
    """Return whether a token is a whole number with no unit or meaningful name, as in `500.pt` or `model_500.pt`."""
    return token.is_count and (not token.label or token.label in USUAL_WORDS)


def _looks_like_a_count(tokens: list[Token], candidates: int) -> bool:
    """Return whether the values of an unlabelled number look like training steps, and not a network size, seed or
    index.

    Args:
        tokens: The number's token in each path of a group of similar paths.
        candidates: How many of the numbers in these paths could be the training counter.
    """
    values = sorted({int(token.value) for token in tokens})
    if any(token.is_padded and len(token.text) > 2 for token in tokens):
        return True
    if len(values) > 1 and values[-1] <= _LARGEST_SIZE and all(value and value % 16 == 0 for value in values):
        return False
    if len(values) < 6 and values[-1] >= 10**6 and all(token.text[-1] in "MB" for token in tokens):
        return False  # `model_7M`, `model_125M`: numbers of parameters.
    if all(token.label in USUAL_WORDS or (candidates == 1 and not token.label) for token in tokens):
        return True
    if len(values) == 1 or (candidates > 1 and values[-1] < 100):
        return False
    gap = min(second - first for first, second in pairwise(values))
    is_regular = len(values) > 2 and all(value % gap == 0 for value in values)
    return is_regular or values[-1] > _LARGEST_SIZE or len(values) > 5
