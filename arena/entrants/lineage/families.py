"""Families: paths that have the same folder above their counters and the same words, so only their fields differ."""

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
"""How far above a file its counter may be."""


class Slot(NamedTuple):
    """Identifies a field across the paths of a family.

    Attributes:
        depth: The part of the path that holds it.
        label: The word before it, `date` for a date, or empty for a bare number or a hash.
        occurrence: How many fields before it in that part have the same label.
    """

    depth: int
    label: str
    occurrence: int


@dataclass(slots=True)
class ParsedPath:
    """One path, with the counters chosen so far, outermost first."""

    tokenized: TokenizedPath
    counters: list[Token]
    anchor: int = 0
    """The depth of the first part that is not above the counters."""
    fields: dict[Slot, Token] = field(default_factory=dict)
    """The numbers, dates and hashes from that part on, other than the counters."""
    words: tuple[Token, ...] = ()
    """The words that must be equal within a run."""
    loose_words: tuple[str, ...] = ()
    """Those that need not, such as `best`, and the extension. They tell runs apart only where nothing else does."""
    restarts: int = 0
    """How often the dates in its family show that the training had been restarted when it was saved."""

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

    def value(self, slot: Slot) -> object:
        return self.fields[slot].value if slot in self.fields else None


def varying_slots(files: list[ParsedPath]) -> list[Slot]:
    slots = dict.fromkeys(slot for file in files for slot in file.fields)
    return [slot for slot in slots if distinct_values(files, slot) > 1]


def distinct_values(files: list[ParsedPath], slot: Slot) -> int:
    return len({file.value(slot) for file in files})


def rise_together(pairs: Sequence[tuple[object, object]]) -> bool:
    """Whether the second of each pair never falls while the first rises."""
    seconds = [second for _, second in sorted(pairs)]
    return seconds == sorted(seconds)  # type: ignore[type-var]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: defaultdict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
