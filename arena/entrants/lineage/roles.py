"""Division of similar checkpoint paths into training runs, by classifying the numbers, dates and hashes in them.

A number such as `step=400`, which measures training progress, is a *counter*. Any other field is a *metric*, such as a
loss, which changes from file to file within a run, or a *setting*, such as a seed, which is constant within a run and
distinguishes runs. The strongest evidence for a setting is a *tie*: two files with the same counter values.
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
    """The meaning of a field that varies between paths: a metric such as a loss, a setting such as a seed, or unknown.

    If different training runs suggest different roles for a field, the enum member that is defined last wins.
    """

    UNCERTAIN = auto()
    METRIC = auto()
    SETTING = auto()


@dataclass(frozen=True, slots=True)
class Division:
    """A rule for dividing a group of similar checkpoint paths into training runs.

    Attributes:
        settings: The fields whose values distinguish the runs.
        by_loose_words: Whether words that usually may vary within a run, such as `best`, distinguish the runs too.
    """

    settings: list[Slot]
    by_loose_words: bool

    def settings_of(self, file: ParsedPath) -> list[Slot]:
        """Return the fields of a file's path, such as `lr=0.1`, that identify its training run.

        A known setting such as `seed` is included even if all files have the same value, so that a run's key does not
        change when files with other seeds are registered later.
        """
        return [slot for slot in file.fields if slot in self.settings or slot.label in SETTING_WORDS]

    def key_of(self, file: ParsedPath) -> tuple[object, ...]:
        """Return a key that is equal for two files in the same folder exactly when they belong to the same run."""
        settings = ((slot, file.value(slot)) for slot in self.settings_of(file))
        return *file.family[1:], *settings, self.by_loose_words and file.loose_words


def divide_into_runs(files: list[ParsedPath]) -> Division | None:
    """Decide how to divide similar checkpoint paths into training runs, and set each file's `restarts`.

    The numbers that give each file's generation and step must already have been identified.

    Returns:
        The rule for dividing the paths, or None if they are ambiguous.
    """
    _count_restarts(files)
    roles = _roles(files)
    if Role.UNCERTAIN in roles.values():
        return None
    settings = [slot for slot, role in roles.items() if role is Role.SETTING]
    # If two files still share a run position, try separating them by a metric with few distinct values, and then by
    # a loose word such as `best`.
    repeating = [slot for slot in roles if slot not in settings and distinct_values(files, slot) <= len(files) / 2]
    by_nicknames = _has_nicknames_that_repeat(files)
    candidates = [
        Division(settings, by_nicknames),
        Division(settings + repeating, by_nicknames),
        Division(settings, True),
    ]
    return next((each for each in candidates if not any(map(_has_collision, grouped(files, each.key_of)))), None)


def _count_restarts(files: list[ParsedPath]) -> None:
    """Set each file's `restarts` to the number of earlier restarts of training, judging by dates in the paths.

    A restart shows as a generation or step that is saved again with a later date. For example, `gen2_20250305.pt` after
    `gen2_20250302.pt` is one restart. The dates are used only if they never decrease as the generation or step rises.
    """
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
    """Classify each path field that varies as a metric (such as a loss), a setting (such as a seed) or uncertain.

    The fields that are most likely to be settings are classified first. Each setting splits the files into runs, and
    the remaining fields are then judged within those runs.
    """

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
    """Classify a path field as a metric (such as a loss), a setting (such as a seed) or uncertain.

    The evidence is the field's label, its values and where in the path it is written.
    """
    label, tokens = slot.label, [file.fields[slot] for file in files if slot in file.fields]
    first = next(file for file in files if slot in file.fields)
    is_after = first.fields[slot].position > min(counter.position for counter in first.counters)
    distinct = distinct_values(files, slot)
    if label in METRIC_WORDS:
        return Role.SETTING if not is_after and distinct <= len(files) / 2 else Role.METRIC
    if label == "lr" and is_after and len(tokens) == len(files) and _changes_in_stretches(files, slot):
        return Role.UNCERTAIN  # It may be the current value of a learning-rate schedule.
    if label == "batch" and is_after:
        return Role.UNCERTAIN  # It may be the batch size, or the index of a batch within an epoch.
    if label in SETTING_WORDS or len(tokens) < len(files) or counter_rank(label) is not None:
        return Role.SETTING
    if any(token.kind is Kind.HASH for token in tokens):
        return Role.SETTING if distinct < len(files) else Role.METRIC if is_after else Role.UNCERTAIN
    rises = rise_together([(file.count, file.value(slot)) for file in files])
    is_time = label == "date" or all(token.is_count and int(token.value) > 10**9 for token in tokens)
    if is_time:  # Either the time when the file was saved (a metric), or when the run started (a setting).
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
        return Role.UNCERTAIN  # In `gen3_500`, the 500 may be a step within the generation.
    if _is_ever_tied(files, slot):
        return Role.SETTING
    could_be_one_run = is_after or distinct == len(files) or (not label and _changes_in_stretches(files, slot))
    return Role.UNCERTAIN if could_be_one_run else Role.SETTING


def _changes_in_stretches(files: list[ParsedPath], slot: Slot) -> bool:
    """Return whether a number in the paths changes in stages during training, as a scheduled learning rate does.

    For example, this is true if steps 1 to 3 have `lr=0.1` and steps 4 to 6 have `lr=0.01`. It is false if an earlier
    value comes back, or if one step is saved with two values.
    """
    values = [file.value(slot) for file in sorted(files, key=lambda file: file.count)]
    return len(list(groupby(values))) == len(set(values)) and not _is_ever_tied(files, slot)


def _is_formatted_like_a_metric(tokens: list[Token]) -> bool:
    """Return whether numbers look like measurements (`0.250`, `0.317`), and not hyperparameters (`0.01`, `0.03`).

    All must have the same number of decimal places, at least two. At least one must have several significant digits.
    """
    decimals = [token.text.partition(".")[2] for token in tokens]
    is_fixed = len(set(map(len, decimals))) == 1 and len(decimals[0]) >= 2
    return is_fixed and any(len(token.text.replace(".", "").strip("-0")) > 1 for token in tokens)


def _is_ever_tied(files: list[ParsedPath], slot: Slot) -> bool:
    """Return whether two of the paths have the same generation and step, and differ only in the value at `slot`.

    For example, `gen3_seed1.pt` and `gen3_seed2.pt` differ only in the seed. Differences in known metrics, such as a
    loss, are ignored.
    """
    others = [each for each in varying_slots(files) if each != slot and each.label not in METRIC_WORDS]
    groups = grouped(files, lambda file: (file.restarts, file.count, *map(file.value, others)))
    return any(distinct_values(group, slot) > 1 for group in groups)


def _has_nicknames_that_repeat(files: list[ParsedPath]) -> bool:
    """Return whether the words after the files' numbers recur, as `wide` does in `001-wide`, `002-wide`, `003-deep`.

    Recurring words are taken to name different training runs. If nearly every file has a different word, the words are
    just nicknames of the checkpoints of one run.
    """
    names = {tuple(word for word in file.loose_words[:-1] if word.lower() not in COPY_WORDS) for file in files}
    return not files[0].counters[0].label and 1 < len(names) < 0.8 * len(files)


def _has_collision(files: list[ParsedPath]) -> bool:
    """Return whether two of the files have the same generation, step and number of restarts."""
    return len({(file.restarts, generation_and_step(file.counters)) for file in files}) < len(files)
