"""Inference of training runs, and of the order of their checkpoints, from a whole set of paths.

1. Find each path's counters, such as `gen3` or `step=400` (`counters`).
2. Group the paths that differ only in their numbers into families (`families`).
3. In each family, decide which of the other fields distinguish runs (`roles`).

If step 1 or 3 is ambiguous for a family, its checkpoints get no run and no order.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from arena.entrants.lineage.counters import (
    choose_bare_counter,
    demote_counters_that_are_settings,
    generation_and_step,
    has_only_constant_folder_counters,
    labelled_counters,
)
from arena.entrants.lineage.families import (
    ParsedPath,
    Slot,
    grouped,
    varying_slots,
)
from arena.entrants.lineage.readings import Origin, PathReading
from arena.entrants.lineage.roles import Division, divide_into_runs
from arena.entrants.lineage.tokens import (
    METRIC_WORDS,
    SETTING_WORDS,
    USUAL_WORDS,
    Kind,
    Token,
    TokenizedPath,
    tokenize,
)
from records.db.attributes import RESERVED_ATTRIBUTES, AttributeValue


def infer_layout(paths: Iterable[Path]) -> dict[Path, PathReading]:
    """Infer each checkpoint's training run, generation, step and attributes by comparing the absolute paths.

    The order of `paths` does not matter.
    """
    tokenized = [tokenize(path) for path in sorted(set(paths))]
    readings: dict[Path, PathReading] = {}
    for files in grouped((ParsedPath(each, labelled_counters(each)) for each in tokenized), lambda file: file.family):
        if has_only_constant_folder_counters(files):
            for family in grouped((ParsedPath(file.tokenized, []) for file in files), lambda file: file.family):
                readings |= _read_family(family)
        else:
            readings |= _read_family(files)
    return _with_attributes(readings, tokenized)


def _read_family(files: list[ParsedPath]) -> dict[Path, PathReading]:
    """Infer the training run, generation and step of each path in a group that differs only in its numbers."""
    if not files[0].counters:
        if (slot := choose_bare_counter(files)) is None:
            return _without_order(files)
        for file in files:
            file.counters = [replace(file.fields.pop(slot), label="", key="")]
    demote_counters_that_are_settings(files)
    if (division := divide_into_runs(files)) is None:
        return _without_order(files)
    varying = varying_slots(files)
    return {
        file.tokenized.path: PathReading(
            Origin(file.folder, division.key_of(file), _label(file, division)),
            *generation_and_step(file.counters),
            placeholders=_placeholders(file, varying, division.settings),
            restarts=file.restarts,
        )
        for file in files
    }


def _without_order(files: list[ParsedPath]) -> dict[Path, PathReading]:
    """Return parse results with no run, generation or step, for similar paths whose training order is ambiguous.

    If exactly one number in the paths could be the training step, it is written as `{step}` in the `--pattern` that is
    suggested to the user.
    """
    slots, readings = varying_slots(files), {}
    candidates = [slot for slot in slots if slot.label not in SETTING_WORDS - {"v", "epochs"} | METRIC_WORDS]
    if files[0].anchor < files[0].file_depth and len(files[0].fields) > 1:
        candidates = []  # A folder with several numbers, such as `12-00-00/`, names a run and is not a counter.
    for file in files:
        placeholders = _placeholders(file, slots, [])
        if not file.counters and len(candidates) == 1 and candidates[-1] in file.fields:
            placeholders[file.fields[candidates[-1]].position] = "step"
        *folders, stem = file.tokenized.parts
        words = re.split("[-_ .]+", stem)
        label = "-".join(word for word in words if word.isalpha() and word.lower() not in USUAL_WORDS)
        origin = Origin(Path("/", *folders), (file.tokenized.path,), label)
        is_uncertain = bool(file.counters or candidates)
        readings[file.tokenized.path] = PathReading(origin, placeholders=placeholders, is_uncertain=is_uncertain)
    return readings


def _placeholders(file: ParsedPath, varying: list[Slot], settings: list[Slot]) -> dict[tuple[int, int], str]:
    """Return the placeholder name, such as `step`, for each token of a path that a `--pattern` would replace.

    Args:
        file: The path.
        varying: The fields whose values differ between this path and similar ones.
        settings: The fields that distinguish runs.

    Returns:
        The field names, keyed by `Token.position`. An empty name stands for the anonymous field `{}`.
    """
    names = {}
    for slot, token in file.fields.items():
        if slot not in varying and token.kind is Kind.NUMBER:
            continue
        is_named = token.key and token.key not in RESERVED_ATTRIBUTES
        names[token.position] = token.key if is_named else "run" if slot in settings else ""
    names |= {counter.position: "" for counter in file.counters}
    if file.counters:
        generation, step = generation_and_step(file.counters)
        if generation is not None:
            names[file.counters[0].position] = "generation"
        if step is not None:
            names[file.counters[-1].position] = "step"
    return names


def _label(file: ParsedPath, division: Division) -> str:
    """Return the text in a path that identifies its run, as it is written there, such as `resnet_64` or `lr=0.1`."""
    numbers = [file.fields[slot] for slot in division.settings_of(file)]
    counter_words = {counter.label for counter in file.counters} | {"global", "s", "d"}
    metric_words = {token.label for token in file.fields.values() if token not in numbers and token.key != token.label}
    words = [word for word in file.words if word.value not in USUAL_WORDS | counter_words | metric_words]
    tokens = sorted([*words, *numbers], key=lambda token: token.position)
    text = "".join(token.text for token in tokens[:1])
    for previous, token in pairwise(tokens):
        gap = file.tokenized.parts[token.depth][previous.end : token.start]
        text += (gap if previous.depth == token.depth and re.fullmatch(r"[-_=. ]?", gap) else "-") + token.text
    loose = [word.strip(".") for word in file.loose_words if division.by_loose_words and word not in (".pt", ".pth")]
    return "-".join(filter(None, [text, *loose]))


def _with_attributes(readings: dict[Path, PathReading], paths: list[TokenizedPath]) -> dict[Path, PathReading]:
    """Add attributes, such as `lr=0.1`, to the parse result of each path in place, and return the results.

    A named value in a path becomes an attribute only if it differs between the paths, and is not the generation or
    step. For example, `lr=0.1/gen1.pt` and `lr=0.3/gen1.pt` each get the attribute `lr`.
    """
    fields = [
        (each, token) for each in paths for token in each.tokens if token.key and token.key not in RESERVED_ATTRIBUTES
    ]
    for same in grouped(fields, lambda field: (field[1].depth, field[1].key)):
        separators = [each.parts[token.depth][: token.start][-1:] for each, token in same]
        hyphen_is_a_sign = any(map(str.isalpha, separators))  # As in `reward-0.5` beside `reward0.5`.
        values = [
            _value(token, hyphen_is_a_sign and mark == "-") for (_, token), mark in zip(same, separators, strict=True)
        ]
        for (each, token), value in zip(same, values, strict=True) if len(set(values)) > 1 else ():
            reading = readings[each.path]
            if not reading.is_ordered or reading.placeholders.get(token.position) not in ("generation", "step", ""):
                reading.attributes[token.key] = value
                reading.placeholders.setdefault(token.position, token.key)
    return readings


def _value(token: Token, is_negated: bool) -> AttributeValue:
    if isinstance(token.value, str) or not math.isfinite(token.value):
        return token.text
    return -token.value if is_negated else token.value
