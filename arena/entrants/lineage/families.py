"""Grouping of checkpoint paths into *families*: paths that differ only in their numbers, dates and hashes.

For example, `a/gen1_lr0.1.pt` and `a/gen2_lr0.3.pt` are one family. Each number, date or hash is a *field*, and a field
that measures training progress, such as `gen1`, is a *counter*. The paths of a family have the same words, and the same
folder above their counters.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from arena.entrants.lineage.tokens import (
    COPY_WORDS,
    METRIC_WORDS,
    USUAL_WORDS,
    Kind,
    Token,
    TokenizedPath,
)

T = TypeVar("T")

FOLDERS_READ = 3
"""The maximum number of folder levels above a checkpoint file that are searched for a number such as `gen3`."""


class Slot(NamedTuple):
    """A key that identifies the same field (a number, date or hash) across similar checkpoint paths.

    Attributes:
        depth: The index of the path component that holds the field.
        label: The word before the field, `date` for a date, or empty for an unlabelled number or a hash.
        occurrence: The number of earlier fields in that component that have the same label.
    """

    depth: int
    label: str
    occurrence: int


@dataclass(slots=True)
class ParsedPath:
    """A checkpoint path, split into training counters (such as `gen3`), other fields (such as `lr=0.1`) and words.

    Attributes:
        tokenized: The path and all its tokens.
        counters: The tokens chosen so far as the generation and step, largest unit first.
        anchor: The index of the first path component that holds a counter. With no counter, it is the last component
            near the file that holds a field, or else the file's name.
        fields: The numbers, dates and hashes from the anchor onwards, other than the counters.
        words: The words from the anchor onwards that must be the same in all files of a run.
        loose_words: The words that may vary within a run, such as `best`, followed by the file extension. They are used
            to distinguish runs only if nothing else does.
        restarts: The number of times that training had been restarted when the file was saved, judging by the dates in
            similar paths.
    """

    tokenized: TokenizedPath
    counters: list[Token]
    anchor: int = 0
    fields: dict[Slot, Token] = field(default_factory=dict)
    words: tuple[Token, ...] = ()
    loose_words: tuple[str, ...] = ()
    restarts: int = 0

    def __post_init__(self) -> None:
        tokenized = self.tokenized
        numbered = [token.depth for token in tokenized.tokens if token.kind is not Kind.WORD and self._is_near(token)]
        self.anchor = min((each.depth for each in self.counters), default=max(numbered, default=self.file_depth))
        tokens, seen = [token for token in tokenized.tokens if token.depth >= self.anchor], Counter[tuple[int, str]]()
        for token in (token for token in tokens if token.kind is not Kind.WORD and token not in self.counters):
            label = "date" if token.kind is Kind.DATE else "" if token.label in USUAL_WORDS else token.label
            self.fields[Slot(token.depth, label, seen[token.depth, label])] = token
            seen[token.depth, label] += 1
        words = [token for token in tokens if token.kind is Kind.WORD]
        loose = [word for word in words if self._is_loose(word, tokens)]
        self.words = tuple(word for word in words if word not in loose)
        self.loose_words = (*(word.text for word in loose if word.value not in METRIC_WORDS), tokenized.extension)

    @property
    def file_depth(self) -> int:
        return len(self.tokenized.parts) - 1

    def _is_near(self, token: Token) -> bool:
        return token.depth >= self.file_depth - FOLDERS_READ

    def _is_loose(self, word: Token, tokens: list[Token]) -> bool:
        """Return whether a word in a path, such as `best`, may differ between the files of one training run."""
        if word.value in COPY_WORDS:
            return True
        if word.value in METRIC_WORDS:  # Loose only within a metric's name, which some files of a run may lack.
            return any(word.value in token.key.split("_") and token.label in METRIC_WORDS for token in tokens)
        if not self.counters:  # As in `000001-alpha`, where each file has its own nickname.
            return tokens[0].is_padded and len(tokens[0].text) > 2
        # In `20240914_gen19_fixed/train/game-trial2.pth`, the trial identifies the run and `fixed` does not.
        return word.depth == self.anchor and any(each.label == "trial" and each.depth > word.depth for each in tokens)

    @property
    def folder(self) -> Path:
        """The folder above the numbered part of the path, such as `/runs/a` for `/runs/a/gen3/step400.pt`."""
        return Path("/", *self.tokenized.parts[: self.anchor])

    @property
    def family(self) -> tuple[object, ...]:
        """A key for grouping similar paths, such as `a/gen1_lr0.1.pt` and `a/gen2_lr0.3.pt`.

        It is equal for paths that differ only in numbers, dates, hashes and words such as `best`.
        """
        return self.folder, len(self.tokenized.parts), bool(self.counters), tuple(word.value for word in self.words)

    @property
    def count(self) -> tuple[int, ...]:
        """The values of the path's training counters, largest unit first, such as (3, 400) for `gen3/step400.pt`."""
        return tuple(int(counter.value) for counter in self.counters)

    def value(self, slot: Slot) -> object:
        return self.fields[slot].value if slot in self.fields else None


def varying_slots(files: list[ParsedPath]) -> list[Slot]:
    """Return the path fields (numbers, dates and hashes) whose value is not the same in all the files."""
    slots = dict.fromkeys(slot for file in files for slot in file.fields)
    return [slot for slot in slots if distinct_values(files, slot) > 1]


def distinct_values(files: list[ParsedPath], slot: Slot) -> int:
    """Return how many distinct values one number, date or hash in the paths has, such as 2 for `seed1` and `seed2`.

    If some paths lack it, that counts as one more value.
    """
    return len({file.value(slot) for file in files})


def rise_together(pairs: Sequence[tuple[object, object]]) -> bool:
    """Return whether the second items never decrease when the pairs are sorted by their first items."""
    seconds = [second for _, second in sorted(pairs)]
    return seconds == sorted(seconds)  # type: ignore[type-var]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: defaultdict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
