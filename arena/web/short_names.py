"""Shortening long names to the parts that tell them apart, such as `…run7-generation-001`."""

import re
from collections.abc import Collection
from functools import lru_cache

MAX_LENGTH = 24
_GAP, _SEPARATORS = "…", "-_/ "
_WORD = re.compile(f"[^{_SEPARATORS}]+[{_SEPARATORS}]*|[{_SEPARATORS}]+")


class ShortNames:
    """Called with a name, or with a text that holds some, it shortens each that is longer than `length`.

    Each name is set apart from the others of its own collection, such as the entrants or the runs.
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
    short = {name: each for names in reversed(collections) for name, each in _shortened(names, length).items()}
    return short, re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))


def _shortened(names: Collection[str], length: int) -> dict[str, str]:
    """Names that begin with the same word lose what they all share. Two never come out the same."""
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
    """Each name without the words that all have in one place. With labels, a number keeps the word before it."""
    if len(family) == 1:
        return family
    split = [_WORD.findall(name) for name in family]
    places = range(-min(map(len, split)), min(map(len, split)))
    shared = {place for place in places if len({words[place].rstrip(_SEPARATORS) for words in split}) == 1}
    names = []
    for words in split:
        kept = {place for place in range(len(words)) if shared.isdisjoint((place, place - len(words)))}
        kept |= {place - 1 for place in kept if has_labels and words[place].rstrip(_SEPARATORS).isdecimal()}
        kept |= {0} if keeps_first_word else set() if kept else {len(words) - 1}
        joined = "".join(word if place in kept else _GAP for place, word in enumerate(words))
        names.append(re.sub(f"[{_SEPARATORS}]*{_GAP}+", _GAP, joined))
    return names


def _cut(name: str, length: int) -> str:
    """Its beginning, and more of its end."""
    first = length // 3
    return name if len(name) <= length else f"{name[:first]}{_GAP}{name[first + 1 - length :]}"
