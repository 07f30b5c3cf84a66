"""Dividing a family into runs, by deciding what each field other than the counters is.

A *metric* changes from file to file of one run, as a loss does. A *setting* is constant in a run and tells runs apart,
as a seed does. The strongest evidence for a setting is a *tie*: two files that have the same count.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from itertools import groupby

from arena.entrants.lineage.counters import generation_and_step
from arena.entrants.lineage.families import ParsedPath, Slot, distinct_values, grouped, rise_together, varying_slots
from arena.entrants.lineage.tokens import (
    COPY_WORDS,
    METRIC_WORDS,
    SETTING_WORDS,
    Kind,
    Token,
    counter_rank,
)


class Role(Enum):
    """What a varying field is. Where the runs of a family disagree, the later one here wins."""

    UNCERTAIN = auto()
    METRIC = auto()
    SETTING = auto()


@dataclass(frozen=True, slots=True)
class Division:
    """What tells the runs of a family apart: these fields, and perhaps the words that usually do not."""

    settings: list[Slot]
    by_loose_words: bool

    def settings_of(self, file: ParsedPath) -> list[Slot]:
        """Return the fields of a file that identify its run.

        A field such as `seed` counts even while it is constant, so a run keeps its key when other seeds arrive.
        """
        return [slot for slot in file.fields if slot in self.settings or slot.label in SETTING_WORDS]

    def key_of(self, file: ParsedPath) -> tuple[object, ...]:
        """A key that is equal for the files of one run in one folder."""
        settings = ((slot, file.value(slot)) for slot in self.settings_of(file))
        return *file.family[1:], *settings, self.by_loose_words and file.loose_words


def divide_into_runs(files: list[ParsedPath]) -> Division | None:
    """Divide a family whose counters are known, and set each file's `restarts`. None if the paths do not settle it."""
    _count_restarts(files)
    roles = _roles(files)
    if Role.UNCERTAIN in roles.values():
        return None
    settings = [slot for slot, role in roles.items() if role is Role.SETTING]
    # If two files still share a position, a metric that keeps repeating or a word such as `best` may separate them.
    repeating = [slot for slot in roles if slot not in settings and distinct_values(files, slot) <= len(files) / 2]
    by_nicknames = _has_nicknames_that_repeat(files)
    candidates = [
        Division(settings, by_nicknames),
        Division(settings + repeating, by_nicknames),
        Division(settings, True),
    ]
    return next((each for each in candidates if not any(map(_has_collision, grouped(files, each.key_of)))), None)


def _count_restarts(files: list[ParsedPath]) -> None:
    """Where dates rise with the counts, but a count comes again on a later date, the training was restarted there."""
    settings = [slot for slot in varying_slots(files) if slot.label in SETTING_WORDS]
    for run in grouped(files, lambda file: tuple(map(file.value, settings))):
        for slot in varying_slots(run):
            is_date = slot.label == "date" and all(slot in file.fields for file in run)
            if is_date and _is_ever_tied(run, slot) and rise_together([(f.count[:1], f.value(slot)) for f in run]):
                restarts, dates = 0, dict[int, object]()
                for file in sorted(run, key=lambda file: file.fields[slot].value):
                    if dates.setdefault(file.count[0], file.value(slot)) != file.value(slot):
                        restarts, dates = restarts + 1, {file.count[0]: file.value(slot)}
                    file.restarts = restarts


def _roles(files: list[ParsedPath]) -> dict[Slot, Role]:
    """Decide each varying field's role. The plainest settings come first, and the rest are judged within their runs."""

    def precedence(slot: Slot) -> tuple[bool, bool, int]:
        return slot.label not in SETTING_WORDS, slot.label in {*METRIC_WORDS, "date"}, distinct_values(files, slot)

    roles, runs = dict[Slot, Role](), [files]
    for slot in sorted(varying_slots(files), key=precedence):
        votes = {_role_of(slot, run) for run in runs if distinct_values(run, slot) > 1}
        roles[slot] = max(votes, key=lambda role: role.value, default=Role.METRIC)
        if roles[slot] is Role.SETTING:
            runs = [part for run in runs for part in grouped(run, partial(ParsedPath.value, slot=slot))]
    return roles


def _role_of(slot: Slot, files: list[ParsedPath]) -> Role:
    label, tokens = slot.label, [file.fields[slot] for file in files if slot in file.fields]
    first = next(file for file in files if slot in file.fields)
    is_after = first.fields[slot].position > min(counter.position for counter in first.counters)
    distinct = distinct_values(files, slot)
    if label in METRIC_WORDS:
        return Role.SETTING if not is_after and distinct <= len(files) / 2 else Role.METRIC
    if label == "lr" and is_after and len(tokens) == len(files) and _changes_in_stretches(files, slot):
        return Role.UNCERTAIN  # It may be the rate that a schedule had reached.
    if label == "batch" and is_after:
        return Role.UNCERTAIN  # It is a batch size, or counts the batches of an epoch.
    if label in SETTING_WORDS or len(tokens) < len(files) or counter_rank(label) is not None:
        return Role.SETTING
    if any(token.kind is Kind.HASH for token in tokens):
        return Role.SETTING if distinct < len(files) else Role.METRIC if is_after else Role.UNCERTAIN
    rises = rise_together([(file.count, file.value(slot)) for file in files])
    is_time = label == "date" or all(token.is_count and int(token.value) > 10**9 for token in tokens)
    if is_time:  # The time of saving, or else of the run's start.
        if rises and not _is_ever_tied(files, slot):
            return Role.METRIC
        return (
            Role.SETTING if distinct <= len(files) / 2 or (not is_after and distinct < len(files)) else Role.UNCERTAIN
        )
    if is_after and _is_formatted_like_a_metric(tokens) and distinct > len(files) / 2:
        return Role.METRIC
    if is_after and distinct == len(files):
        is_large = all(token.is_count and int(token.value) >= 100 for token in tokens)
        return Role.METRIC if rises and is_large and (len(files) > 2 or label == "d") else Role.UNCERTAIN
    if is_after and (not label or _is_formatted_like_a_metric(tokens)):
        return Role.UNCERTAIN  # `gen3_500`: it may count within the generation.
    if _is_ever_tied(files, slot):
        return Role.SETTING
    could_be_one_run = is_after or distinct == len(files) or (not label and _changes_in_stretches(files, slot))
    return Role.UNCERTAIN if could_be_one_run else Role.SETTING


def _changes_in_stretches(files: list[ParsedPath], slot: Slot) -> bool:
    """Whether each of the field's values has one unbroken stretch of the counts to itself."""
    values = [file.value(slot) for file in sorted(files, key=lambda file: file.count)]
    return len(list(groupby(values))) == len(set(values)) and not _is_ever_tied(files, slot)


def _is_formatted_like_a_metric(tokens: list[Token]) -> bool:
    """Whether all are written with one number of decimals, at least two, and some use them."""
    decimals = [token.text.partition(".")[2] for token in tokens]
    is_fixed = len(set(map(len, decimals))) == 1 and len(decimals[0]) >= 2
    return is_fixed and any(len(token.text.replace(".", "").strip("-0")) > 1 for token in tokens)


def _is_ever_tied(files: list[ParsedPath], slot: Slot) -> bool:
    """Whether two files differ in this field alone, and so have the same count."""
    others = [each for each in varying_slots(files) if each != slot and each.label not in METRIC_WORDS]
    groups = grouped(files, lambda file: (file.restarts, file.count, *map(file.value, others)))
    return any(distinct_values(group, slot) > 1 for group in groups)


def _has_nicknames_that_repeat(files: list[ParsedPath]) -> bool:
    """`001-wide`, `002-wide` and `003-deep` are named after their runs."""
    names = {tuple(word for word in file.loose_words[:-1] if word.lower() not in COPY_WORDS) for file in files}
    return not files[0].counters[0].label and 1 < len(names) < 0.8 * len(files)


def _has_collision(files: list[ParsedPath]) -> bool:
    return len({(file.restarts, generation_and_step(file.counters)) for file in files}) < len(files)
