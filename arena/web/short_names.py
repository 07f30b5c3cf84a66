"""Abbreviation of long names to the parts that distinguish them, such as `…run7-generation-001`."""

import re
from collections.abc import Collection
from functools import lru_cache

MAX_LENGTH = 24
_GAP, _SEPARATORS = "…", "-_/ "
_WORD = re.compile(f"[^{_SEPARATORS}]+[{_SEPARATORS}]*|[{_SEPARATORS}]+")


class ShortNames:
    """A callable that abbreviates long names.

    Call it with a name, or with a text that contains names. Every known name that is longer than `length` is replaced
    by an abbreviation that is unique within that name's collection.

    Args:
        *collections: The known names, in groups such as all entrants and all training runs.
    """

    def __init__(self, *collections: Collection[str]) -> None:
        self._collections = tuple(frozenset(names) for names in collections)

    def __call__(self, text: str, length: int = MAX_LENGTH) -> str:
        if len(text) <= length:
            return text
        short, pattern = _lookup(self._collections, length)
        return short.get(text) or (pattern.sub(lambda name: short[name[0]], text) if short else text)


@lru_cache(maxsize=8)
def _lookup(collections: tuple[frozenset[str], ...], length: int) -> tuple[dict[str, str], re.Pattern[str]]:
    """Return the abbreviation of each long name, and a regular expression that matches any of those names."""
    short = {name: each for names in reversed(collections) for name, each in _shortened(names, length).items()}
    return short, re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))


def _shortened(names: Collection[str], length: int) -> dict[str, str]:
    """Map each name that is longer than `length` to a unique abbreviation.

    Names that begin with the same word form a family, and lose the words that the whole family shares.
    """
    families: dict[str, list[str]] = {}
    for name in (name for name in names if len(name) > length):
        families.setdefault(_WORD.findall(name)[0], []).append(name)
    short: dict[str, str] = {}
    for family in families.values():
        labelled, bare = (_differences(family, len(families) > 1, has_labels) for has_labels in (True, False))
        fitting = (each for each in (labelled, [_cut(name, length) for name in bare]) if max(map(len, each)) <= length)
        taken = set(short.values())
        chosen = next(each for each in (*fitting, bare, family) if len(set(each) - taken) == len(family))
        short.update(zip(family, chosen, strict=True))
    return short


def _differences(family: list[str], keeps_first_word: bool, has_labels: bool) -> list[str]:
    """Abbreviate each name by replacing the words that all names in `family` share with an ellipsis.

    A word is shared if every name has it at the same index, counted from the start or from the end.

    Args:
        family: Names that begin with the same word.
        keeps_first_word: Whether to keep that first word, to distinguish this family from others.
        has_labels: Whether a number that is kept also keeps the word before it, as in `generation-001`.
    """
    if len(family) == 1:
        return family
    split = [_WORD.findall(name) for name in family]
    indices = range(-min(map(len, split)), min(map(len, split)))
    shared = {index for index in indices if len({words[index].rstrip(_SEPARATORS) for words in split}) == 1}
    names = []
    for words in split:
        kept = {index for index in range(len(words)) if shared.isdisjoint((index, index - len(words)))}
        kept |= {index - 1 for index in kept if has_labels and words[index].rstrip(_SEPARATORS).isdecimal()}
        kept |= {0} if keeps_first_word else set() if kept else {len(words) - 1}
        joined = "".join(word if index in kept else _GAP for index, word in enumerate(words))
        names.append(re.sub(f"[{_SEPARATORS}]*{_GAP}+", _GAP, joined))
    return names


def _cut(name: str, length: int) -> str:
    """Truncate a name to `length` characters by replacing its middle with an ellipsis. More of the end is kept."""
    first = length // 3
    return name if len(name) <= length else f"{name[:first]}{_GAP}{name[first + 1 - length :]}"
