"""Inferring runs and their order from a whole set of paths.

1. In each path, find the *counters*: the numbers whose labels say that they count, such as `gen3` or `step=400`.
2. Paths that have the same folder above their counters, and the same words, are a *family*. If a family has no
   labelled counter, one of its bare numbers or dates may be one.
3. Within a family, every other field that varies is either a *metric*, which changes from file to file of one run, or
   a *setting*, which tells runs apart.

Where the paths do not settle step 2 or 3, the family gets no order at all.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import TypeVar

from arena.entrants.lineage.readings import Origin, Reading
from arena.entrants.lineage.tokens import (
    COPY_WORDS,
    METRIC_WORDS,
    SETTING_WORDS,
    STEP_RANK,
    USUAL_WORDS,
    Kind,
    Token,
    TokenizedPath,
    counter_rank,
    number_in,
    tokenize,
)
from records.attributes import RESERVED_ATTRIBUTES

T = TypeVar("T")

_FOLDERS_READ = 3
"""How far above a file its counter may be."""
_LARGEST_SIZE = 2048
"""A bare number up to this could be a network's width or depth."""
_Slot = tuple[int, str, int]
"""A field's place in a family: its part of the path, its label, and how many fields there had that label before."""


class _Role(Enum):
    """What a varying field is. Where the runs of a family disagree, the later one here wins."""

    UNCERTAIN = auto()
    METRIC = auto()
    SETTING = auto()


@dataclass(slots=True)
class _File:
    """One path, with the counters chosen so far, outermost first."""

    tokenized: TokenizedPath
    counters: list[Token]
    anchor: int = 0
    """The depth of the first part that is not above the counters."""
    fields: dict[_Slot, Token] = field(default_factory=dict)
    """The numbers, dates and hashes from that part on, other than the counters."""
    words: tuple[Token, ...] = ()
    """The words that must be equal within a run."""
    loose_words: tuple[str, ...] = ()
    """Those that need not, such as `best`, and the extension. They tell runs apart only where nothing else does."""
    restarts: int = 0

    def __post_init__(self) -> None:
        tokenized = self.tokenized
        numbered = [token.depth for token in tokenized.tokens if token.kind is not Kind.WORD and self._is_near(token)]
        self.anchor = min((each.depth for each in self.counters), default=max(numbered, default=self.file_depth))
        tokens, seen = [token for token in tokenized.tokens if token.depth >= self.anchor], Counter[tuple[int, str]]()
        for token in (token for token in tokens if token.kind is not Kind.WORD and token not in self.counters):
            label = "date" if token.kind is Kind.DATE else "" if token.label in USUAL_WORDS else token.label
            self.fields[token.depth, label, seen[token.depth, label]] = token
            seen[token.depth, label] += 1
        words = [token for token in tokens if token.kind is Kind.WORD]
        loose = [word for word in words if self._is_loose(word, tokens)]
        self.words = tuple(word for word in words if word not in loose)
        self.loose_words = (*(word.text for word in loose if word.value not in METRIC_WORDS), tokenized.extension)

    @property
    def file_depth(self) -> int:
        return len(self.tokenized.parts) - 1

    def _is_near(self, token: Token) -> bool:
        return token.depth >= self.file_depth - _FOLDERS_READ

    def _is_loose(self, word: Token, tokens: list[Token]) -> bool:
        if word.value in COPY_WORDS:
            return True
        if word.value in METRIC_WORDS:  # Only as part of a metric's name, which some of a run's files may lack.
            return any(word.value in token.key.split("_") and token.label in METRIC_WORDS for token in tokens)
        if not self.counters:  # `000001-alpha`: each file has a nickname.
            return tokens[0].is_padded and len(tokens[0].text) > 2
        # `20240914_gen19_fixed/train/game-trial2.pth`: the trial is the run, whatever a generation's folder is called.
        return word.depth == self.anchor and any(each.label == "trial" and each.depth > word.depth for each in tokens)

    @property
    def folder(self) -> Path:
        return Path("/", *self.tokenized.parts[: self.anchor])

    @property
    def family(self) -> tuple[object, ...]:
        return self.folder, len(self.tokenized.parts), bool(self.counters), tuple(word.value for word in self.words)

    @property
    def count(self) -> tuple[int, ...]:
        return tuple(int(counter.value) for counter in self.counters)

    def value(self, slot: _Slot) -> object:
        return self.fields[slot].value if slot in self.fields else None


def infer_layout(paths: Iterable[Path]) -> dict[Path, Reading]:
    """Read the run, position and attributes of each of these absolute paths. The result ignores their order."""
    tokenized = [tokenize(path) for path in sorted(set(paths))]
    readings: dict[Path, Reading] = {}
    for files in _grouped((_File(each, _labelled_counters(each)) for each in tokenized), lambda file: file.family):
        if _has_only_constant_folder_counters(files):
            for family in _grouped((_File(file.tokenized, []) for file in files), lambda file: file.family):
                readings |= _read_family(family)
        else:
            readings |= _read_family(files)
    return _with_attributes(readings, tokenized)


# Step 1: labelled counters


def _labelled_counters(tokenized: TokenizedPath) -> list[Token]:
    file_depth = len(tokenized.parts) - 1
    near = [token for token in tokenized.tokens if token.rank is not None and token.depth >= file_depth - _FOLDERS_READ]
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
        # An outer folder counts only in larger units, as in `gen3/epoch5.pt`. `n=3_step=2/iter5.pt` is a trial's name.
        is_larger = token.depth < counters[0].depth and _rank(token) < _rank(counters[0])
        if is_larger and not token.label.endswith("s") and (token.rank == 0 or _is_whole_name(token, tokenized)):
            counters.insert(0, token)
    return counters


def _is_whole_name(counter: Token, tokenized: TokenizedPath) -> bool:
    """Whether its part of the path holds nothing but its label and its number."""
    return sum(token.depth == counter.depth for token in tokenized.tokens) == 2


def _rank(counter: Token) -> int:
    rank = counter_rank(counter.label)
    return STEP_RANK if rank is None else rank


def _is_bare(token: Token) -> bool:
    return token.is_count and (not token.label or token.label in USUAL_WORDS)


def _has_only_constant_folder_counters(files: list[_File]) -> bool:
    """Whether the counters belong to the name of a trial's folder, as in `round2/model_20250301.pt`."""
    first = files[0]
    is_in_folder = bool(first.counters) and first.counters[-1].depth < first.file_depth
    is_constant = len({file.count for file in files}) == 1
    slots = _varying_slots(files)
    return is_in_folder and is_constant and any(slot[1] in ("", "date") and slot[0] > first.anchor for slot in slots)


# Step 2: bare counters


def _choose_bare_counter(files: list[_File]) -> _Slot | None:
    """Choose the field that counts in a family with no labelled counter, if the paths show one."""
    if files[0].anchor < files[0].file_depth:  # Numbered folders are as often seeds, jobs or versions.
        return None
    shared = [slot for slot in files[0].fields if all(slot in file.fields for file in files)]
    unnamed = [slot for slot in shared if slot[1] not in SETTING_WORDS | METRIC_WORDS]
    varying = [slot for slot in unnamed if slot in _varying_slots(files)]
    numbers = [slot for slot in varying or unnamed if all(file.fields[slot].is_count for file in files)]
    counting = [slot for slot in numbers if _looks_like_a_count([file.fields[slot] for file in files], len(numbers))]
    if len(counting) > 1 and all(file.fields[counting[-1]].label in USUAL_WORDS for file in files):
        return counting[-1]
    if len(counting) == 1:
        return counting[0]
    dates = [slot for slot in varying if slot[1] == "date"]
    return dates[-1] if dates and not counting else None


def _looks_like_a_count(tokens: list[Token], candidates: int) -> bool:
    """Whether these values of a bare number are steps, and not a network's size, a seed or an index."""
    values = sorted({int(token.value) for token in tokens})
    if any(token.is_padded and len(token.text) > 2 for token in tokens):
        return True
    if len(values) > 1 and values[-1] <= _LARGEST_SIZE and all(value and value % 16 == 0 for value in values):
        return False
    if all(token.label in USUAL_WORDS or (candidates == 1 and not token.label) for token in tokens):
        return True
    if len(values) == 1 or (candidates > 1 and values[-1] < 100):
        return False
    gap = min(second - first for first, second in pairwise(values))
    is_regular = len(values) > 2 and all(value % gap == 0 for value in values)
    return is_regular or values[-1] > _LARGEST_SIZE or len(values) > 5


# Step 3: metrics and settings


def _read_family(files: list[_File]) -> dict[Path, Reading]:
    if not files[0].counters:
        if (slot := _choose_bare_counter(files)) is None:
            return _without_order(files)
        for file in files:
            file.counters = [replace(file.fields.pop(slot), label="", key="")]
    _demote_counters_that_are_settings(files)
    _count_restarts(files)
    roles = _roles(files)
    settings = [slot for slot, role in roles.items() if role is _Role.SETTING]
    runs = _grouped(files, lambda file: tuple(map(file.value, settings)))
    by_loose_words = _has_nicknames_that_repeat(files)
    if any(map(_has_collision, runs)):
        # A field that looked like a metric is a setting after all, if it repeats and that separates the files.
        repeating = [slot for slot in roles if slot not in settings and _distinct(files, slot) <= len(files) / 2]
        by_loose_words |= any(
            map(_has_collision, _grouped(files, lambda file: (*map(file.value, settings + repeating),)))
        )
        if not by_loose_words or _Role.UNCERTAIN in roles.values():
            settings += [slot for slot in repeating if roles[slot] is _Role.METRIC]

    def key_of(file: _File) -> tuple[object, ...]:
        fixed = [slot for slot in file.fields if slot in settings or slot[1] in SETTING_WORDS]
        return *file.family[1:], *((slot, file.value(slot)) for slot in fixed), by_loose_words and file.loose_words

    if _Role.UNCERTAIN in roles.values() or any(map(_has_collision, _grouped(files, key_of))):
        return _without_order(files)
    return {
        file.tokenized.path: Reading(
            Origin(file.folder, key_of(file), _label(file, settings, by_loose_words)),
            *_generation_and_step(file.counters),
            placeholders=_placeholders(file, list(roles), settings),
            restarts=file.restarts,
        )
        for file in files
    }


def _demote_counters_that_are_settings(files: list[_File]) -> None:
    """In `step=3-iter_5`, the smaller unit comes first. It is a setting, unless it rises with the larger one."""
    if len({len(file.counters) for file in files}) > 1 or len(files[0].counters) < 2:
        return
    outer, inner = files[0].counters[0], files[0].counters[-1]
    is_inverted = inner.position < outer.position or _rank(inner) == _rank(outer)
    if is_inverted and not _rise_together([(file.count[0], file.count[-1]) for file in files]):
        index = -1 if inner.position < outer.position else 0
        for file in files:
            token = file.counters.pop(index)
            file.fields[token.depth, token.label, -1] = token


def _count_restarts(files: list[_File]) -> None:
    """Where dates rise with the counts, but a count comes again on a later date, the training was restarted there."""
    settings = [slot for slot in _varying_slots(files) if slot[1] in SETTING_WORDS]
    for run in _grouped(files, lambda file: tuple(map(file.value, settings))):
        for slot in _varying_slots(run):
            is_date = slot[1] == "date" and all(slot in file.fields for file in run)
            if is_date and _is_ever_tied(run, slot) and _rise_together([(f.count[:1], f.value(slot)) for f in run]):
                restarts, dates = 0, dict[int, object]()
                for file in sorted(run, key=lambda file: file.fields[slot].value):
                    if dates.setdefault(file.count[0], file.value(slot)) != file.value(slot):
                        restarts, dates = restarts + 1, {file.count[0]: file.value(slot)}
                    file.restarts = restarts


def _roles(files: list[_File]) -> dict[_Slot, _Role]:
    """Decide each varying field's role. The plainest settings come first, and the rest are judged within their runs."""

    def precedence(slot: _Slot) -> tuple[bool, bool, int]:
        return slot[1] not in SETTING_WORDS, slot[1] in {*METRIC_WORDS, "date"}, _distinct(files, slot)

    roles, runs = dict[_Slot, _Role](), [files]
    for slot in sorted(_varying_slots(files), key=precedence):
        votes = {_role_of(slot, run) for run in runs if _distinct(run, slot) > 1}
        roles[slot] = max(votes, key=lambda role: role.value, default=_Role.METRIC)
        if roles[slot] is _Role.SETTING:
            runs = [part for run in runs for part in _grouped(run, partial(_File.value, slot=slot))]
    return roles


def _role_of(slot: _Slot, files: list[_File]) -> _Role:
    label, tokens = slot[1], [file.fields[slot] for file in files if slot in file.fields]
    first = next(file for file in files if slot in file.fields)
    is_after = first.fields[slot].position > min(counter.position for counter in first.counters)
    distinct = _distinct(files, slot)
    if label in METRIC_WORDS:
        return _Role.SETTING if not is_after and distinct <= len(files) / 2 else _Role.METRIC
    if label == "lr" and is_after and len(tokens) == len(files) and _changes_in_stretches(files, slot):
        return _Role.UNCERTAIN  # It may be the rate that a schedule had reached.
    if label in SETTING_WORDS or len(tokens) < len(files) or counter_rank(label) is not None:
        return _Role.SETTING
    if any(token.kind is Kind.HASH for token in tokens):
        return _Role.SETTING if distinct < len(files) else _Role.METRIC if is_after else _Role.UNCERTAIN
    rises = _rise_together([(file.count, file.value(slot)) for file in files])
    is_time = label == "date" or all(token.is_count and int(token.value) > 10**9 for token in tokens)
    if is_time:  # The time of saving, or else of the run's start.
        return _Role.METRIC if rises and not _is_ever_tied(files, slot) else _Role.SETTING
    if is_after and _is_formatted_like_a_metric(tokens) and distinct > len(files) / 2:
        return _Role.METRIC
    if is_after and distinct == len(files):
        is_large = all(token.is_count and int(token.value) >= 100 for token in tokens)
        return _Role.METRIC if rises and is_large and (len(files) > 2 or label == "d") else _Role.UNCERTAIN
    if is_after and (not label or _is_formatted_like_a_metric(tokens)):
        return _Role.UNCERTAIN  # `gen3_500`: it may count within the generation.
    if _is_ever_tied(files, slot):
        return _Role.SETTING
    could_be_one_run = is_after or distinct == len(files) or (not label and _changes_in_stretches(files, slot))
    return _Role.UNCERTAIN if could_be_one_run else _Role.SETTING


def _changes_in_stretches(files: list[_File], slot: _Slot) -> bool:
    """Whether each of the field's values has one unbroken stretch of the counts to itself."""
    values = [file.value(slot) for file in sorted(files, key=lambda file: file.count)]
    return len(list(groupby(values))) == len(set(values)) and not _is_ever_tied(files, slot)


def _is_formatted_like_a_metric(tokens: list[Token]) -> bool:
    """Whether all are written with one number of decimals, at least two, and some use them."""
    decimals = [token.text.partition(".")[2] for token in tokens]
    is_fixed = len(set(map(len, decimals))) == 1 and len(decimals[0]) >= 2
    return is_fixed and any(len(token.text.replace(".", "").strip("-0")) > 1 for token in tokens)


def _is_ever_tied(files: list[_File], slot: _Slot) -> bool:
    """Whether two files differ in this field alone, and so have the same count."""
    others = [each for each in _varying_slots(files) if each != slot and each[1] not in METRIC_WORDS]
    groups = _grouped(files, lambda file: (file.restarts, file.count, *map(file.value, others)))
    return any(_distinct(group, slot) > 1 for group in groups)


def _has_nicknames_that_repeat(files: list[_File]) -> bool:
    """`001-wide`, `002-wide` and `003-deep` are named after their runs."""
    names = {tuple(word for word in file.loose_words[:-1] if word.lower() not in COPY_WORDS) for file in files}
    return not files[0].counters[0].label and 1 < len(names) < 0.8 * len(files)


def _rise_together(pairs: Sequence[tuple[object, object]]) -> bool:
    """Whether the second of each pair never falls while the first rises."""
    seconds = [second for _, second in sorted(pairs)]
    return seconds == sorted(seconds)  # type: ignore[type-var]


def _has_collision(files: list[_File]) -> bool:
    return len({(file.restarts, _generation_and_step(file.counters)) for file in files}) < len(files)


def _varying_slots(files: list[_File]) -> list[_Slot]:
    slots = dict.fromkeys(slot for file in files for slot in file.fields)
    return [slot for slot in slots if _distinct(files, slot) > 1]


def _distinct(files: list[_File], slot: _Slot) -> int:
    return len({file.value(slot) for file in files})


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: defaultdict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


# The results


def _generation_and_step(counters: list[Token]) -> tuple[int | None, int | None]:
    outer, inner = counters[0], counters[-1]
    if len(counters) > 1:
        return int(outer.value), int(inner.value)
    if not outer.label or outer.key == ".":
        return None, int(outer.value)
    return int(outer.value), int(outer.value) if outer.label.removesuffix("s") == "step" else None


def _without_order(files: list[_File]) -> dict[Path, Reading]:
    """Claim no run and no order. Where numbers vary, guess for the user's `--pattern` that the last one counts."""
    slots, readings = _varying_slots(files), {}
    candidates = [slot for slot in slots if slot[1] not in SETTING_WORDS - {"v"} | METRIC_WORDS]
    for file in files:
        placeholders = _placeholders(file, slots, [])
        if not file.counters and candidates and candidates[-1] in file.fields:
            placeholders[file.fields[candidates[-1]].position] = "step"
        *folders, stem = file.tokenized.parts
        words = re.split("[-_ .]+", stem)
        label = "-".join(word for word in words if word.isalpha() and word.lower() not in USUAL_WORDS)
        origin = Origin(Path("/", *folders), (file.tokenized.path,), label)
        is_uncertain = bool(file.counters or candidates)
        readings[file.tokenized.path] = Reading(origin, placeholders=placeholders, is_uncertain=is_uncertain)
    return readings


def _placeholders(file: _File, varying: list[_Slot], settings: list[_Slot]) -> dict[tuple[int, int], str]:
    names = {}
    for slot, token in file.fields.items():
        if slot not in varying and token.kind is Kind.NUMBER:
            continue
        is_named = token.key and token.key not in RESERVED_ATTRIBUTES
        names[token.position] = token.key if is_named else "run" if slot in settings else ""
    names |= {counter.position: "" for counter in file.counters}
    if file.counters:
        generation, step = _generation_and_step(file.counters)
        if generation is not None:
            names[file.counters[0].position] = "generation"
        if step is not None:
            names[file.counters[-1].position] = "step"
    return names


def _label(file: _File, settings: list[_Slot], by_loose_words: bool) -> str:
    """The parts of a path that name its run, as they are written, such as `resnet_64` or `lr=0.1`."""
    numbers = [token for slot, token in file.fields.items() if slot in settings or slot[1] in SETTING_WORDS]
    counter_words = {counter.label for counter in file.counters} | {"global", "s", "d"}
    labels = {token.label for token in file.fields.values() if token not in numbers and token.key != token.label}
    words = [word for word in file.words if word.value not in USUAL_WORDS | counter_words | labels]
    text, previous = "", None
    for token in sorted([*words, *numbers], key=lambda token: token.position):
        gap = (
            file.tokenized.parts[token.depth][previous.end : token.start]
            if previous and previous.depth == token.depth
            else "-"
        )
        text += (gap if re.fullmatch(r"[-_=. ]?", gap) else "-") + token.text
        previous = token
    loose = [word.strip(".") for word in file.loose_words if by_loose_words and word not in (".pt", ".pth")]
    return "-".join(filter(None, [text.strip("-"), *loose]))


def _with_attributes(readings: dict[Path, Reading], paths: list[TokenizedPath]) -> dict[Path, Reading]:
    """Give each path its labelled fields that are not counters, and that differ between paths."""
    values: defaultdict[tuple[int, str], set[object]] = defaultdict(set)
    unseparated = set()
    for each in paths:
        for token in (token for token in each.tokens if token.key):
            values[token.depth, token.key].add(token.value)
            if each.parts[token.depth][: token.start][-1:].isalpha():
                unseparated.add((token.depth, token.key))
    for each in paths:
        reading = readings[each.path]
        for token in each.tokens:
            is_counter = reading.is_ordered and reading.placeholders.get(token.position) in ("generation", "step", "")
            if len(values[token.depth, token.key]) > 1 and not is_counter and token.key not in RESERVED_ATTRIBUTES:
                is_text = token.kind is Kind.WORD or token.text.lstrip("-") in ("nan", "inf")
                # Beside `reward0.5`, the hyphen in `reward-0.5` is a minus sign.
                is_negative = (token.depth, token.key) in unseparated and each.parts[token.depth][
                    : token.start
                ].endswith("-")
                reading.attributes[token.key] = (
                    token.text if is_text else number_in("-" * is_negative + token.text.removeprefix("-" * is_negative))
                )
                reading.placeholders.setdefault(token.position, token.key)
    return readings
