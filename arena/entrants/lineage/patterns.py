"""Checkpoint path patterns, such as `runs/{run}/lr{lr}/step_{step}.pt`.

This module parses paths with the user's `--pattern`. It also writes patterns that show the user how paths were
interpreted when no pattern was given.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from string import Formatter

import parse

from arena.base.errors import UsageError
from arena.entrants.lineage.readings import Origin, PathReading
from arena.entrants.lineage.tokens import (
    COUNT,
    DATE,
    MAX_COUNT,
    METRIC_WORDS,
    USUAL_WORDS,
    Kind,
    counter_rank,
    number_in,
    tokenize,
    unix_time,
)
from records.db.attributes import RESERVED_ATTRIBUTES, attribute_value
from referee.support.suggestions import option

_COUNTERS = ("generation", "step")
_EXAMPLE = "{run}/step_{step}.pt"


def _count(text: str) -> int | float:
    """Convert the text of a `{generation}` or `{step}` field to a number.

    A date with separators becomes its Unix time.
    """
    return (None if text.isdecimal() else unix_time(text)) or number_in(text)


_DATE_WITHOUT_GROUPS = re.sub(r"\(\?P<\w+>", "(?:", DATE)
_TYPES = {"Count": parse.with_pattern(f"(?:{_DATE_WITHOUT_GROUPS}|{COUNT})")(_count)}


class PathPattern:
    """A compiled `--pattern`, which is matched against the last components of a checkpoint's path.

    `{generation}` and `{step}` are the counters, and match a whole number or a date. `{run}` matches the name of the
    training run. Any other `{name}` becomes an attribute, and `{}` matches text that is ignored. No field matches a
    slash.

    Raises:
        UsageError: If the text is not a valid pattern.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            parts = [list(Formatter().parse(part)) for part in Path(text).parts if part not in ("/", "..", "~")]
            fields = [(name, spec, conversion) for part in parts for _, name, spec, conversion in part if name]
            if wrong := [
                name for name, *extras in fields if any(extras) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name)
            ]:
                raise ValueError(f"the field `{wrong[0]}` must be a plain name")
            if twice := [name for name, uses in Counter(name for name, *_ in fields).items() if uses > 1]:
                raise ValueError(f"the field `{twice[0]}` occurs twice; write {{}} for one of them")
            if not parts:
                raise ValueError("it is empty")
        except ValueError as error:
            raise UsageError(f"{option('pattern', text)} is not a pattern like {_EXAMPLE}: {error}") from None
        self._parsers = [
            parse.compile("".join(_typed(literal, name) for literal, name, *_ in part), _TYPES, case_sensitive=True)
            for part in parts
        ]
        names = [(depth, name) for depth, part in enumerate(parts) for _, name, *_ in part if name]
        counters = [index for index, (_, name) in enumerate(names) if name in _COUNTERS]
        # As in inferred layouts, a labelled step that is the only counter is also used as the generation.
        self._step_is_generation = bool(re.search(r"(steps?[-_=.]?|checkpoint-)\{step\}|\{step\}[-_]?steps", text))
        literal = re.sub(r"\{[^{}]*\}|\.[A-Za-z][\w.]*", " ", Path(text).name)
        self._words = [
            word
            for word in re.findall(r"[^\W_]+", literal)
            if word.lower() not in USUAL_WORDS and counter_rank(word.lower()) is None
        ]
        self._folder_count = names[counters[0]][0] if counters else len(parts) - 1
        # Runs are distinguished by `{run}`, by fields in folders above the counters, and by any other field that
        # comes before the counters and is not a metric.
        self._settings = [
            name
            for index, (depth, name) in enumerate(names)
            if name == "run"
            or depth < self._folder_count
            or (counters and index < counters[0] and not _is_metric(name))
        ]

    def fields_of(self, path: Path) -> dict[str, str | int] | None:
        """Return the values of the pattern's named fields in an absolute path, or None if the path does not match."""
        parts, fields = path.parts[1:][-len(self._parsers) :], dict[str, str | int]()
        if len(parts) < len(self._parsers):
            return None
        for parser, part in zip(self._parsers, parts, strict=True):
            if (result := parser.parse(part)) is None:
                return None
            fields |= result.named
        counts = [fields[name] for name in _COUNTERS if name in fields]
        return fields if all(isinstance(count, int) and count < MAX_COUNT for count in counts) else None

    def root_of(self, path: Path) -> Path:
        """Return the folder above the matched part of a path: `/runs` for `/runs/a/5.pt` and `{run}/{step}.pt`."""
        return path.parents[len(self._parsers) - 1]

    def read(self, paths: Iterable[Path]) -> dict[Path, PathReading]:
        """Return the training run, generation, step and attributes of each path that matches, keyed by path.

        A placeholder that comes after `{generation}` or `{step}` may or may not identify a run, so the files decide.
        Take the pattern `step_{step}_seed{seed}.pt`. The files `step_5_seed1.pt` and `step_5_seed2.pt` have the same
        step, so each seed becomes a separate run. If no two files had the same step, they would all form one run.
        """
        matched = {path: fields for path in paths if (fields := self.fields_of(path)) is not None}
        others = [name for name in next(iter(matched.values()), ()) if name not in (*self._settings, *_COUNTERS)]
        settings = list(self._settings)
        for name in sorted(others, key=lambda name: len({fields[name] for fields in matched.values()})):
            if not _is_metric(name) and self._positions(matched, [*settings, name]) > self._positions(
                matched, settings
            ):
                settings.append(name)
        return {path: self._reading(path, fields, settings) for path, fields in matched.items()}

    def _positions(self, matched: Mapping[Path, Mapping[str, object]], settings: list[str]) -> int:
        """Count the distinct (run, generation, step) triples, given that the fields in `settings` identify runs."""
        return len({(self.root_of(path), *map(each.get, (*settings, *_COUNTERS))) for path, each in matched.items()})

    def _reading(self, path: Path, fields: Mapping[str, str | int], settings: list[str]) -> PathReading:
        root = self.root_of(path)
        words = [word for word in self._words if not any(word in name for name in fields)]
        label = "-".join([*words, *(f"{name}{fields[name]}" for name in settings if name != "run")])
        literal_folders = path.relative_to(root).parts[: self._folder_count] if not settings else ()
        origin = Origin(root, (self.text, *(fields[name] for name in settings)), label, str(fields.get("run", "")))
        if literal_folders and "{}" not in self.text:
            origin = Origin(root.joinpath(*literal_folders), origin.key, label)
        generation, step = (int(fields[name]) if name in fields else None for name in _COUNTERS)
        generation = step if generation is None and self._step_is_generation else generation
        attributes = {name: attribute_value(str(fields[name])) for name in fields if name not in RESERVED_ATTRIBUTES}
        return PathReading(origin, generation, step, attributes)


def _typed(literal: str, name: str | None) -> str:
    """Translate one segment of a `--pattern` into the format syntax of the `parse` library.

    A segment is literal text and the placeholder after it, if any. For example, `step_{step}` becomes
    `step_{step:Count}`.
    """
    field = "" if name is None else f"{{{name}:Count}}" if name in _COUNTERS else f"{{{name}}}"
    return _escaped(literal) + field


def _escaped(literal: str) -> str:
    return literal.replace("{", "{{").replace("}", "}}")


def _is_metric(name: str) -> bool:
    return name.lower().rpartition("_")[2] in {*METRIC_WORDS, "date", "time"}


def written_as_patterns(readings: Mapping[Path, PathReading]) -> list[str]:
    """Return patterns such as `{run}/step_{step}.pt` that describe how these paths were interpreted.

    There is one pattern for each form of path, the most common first.
    """
    by_depth: defaultdict[int, list[Path]] = defaultdict(list)
    for path in readings:
        by_depth[len(path.parts)].append(path)
    patterns: Counter[str] = Counter()
    for paths in by_depth.values():
        root = Path(os.path.commonpath([readings[path].origin.folder for path in paths]))
        rows = [_templates(path, readings[path])[len(root.parts) - 1 :] for path in paths]
        folder_counts = [len(readings[path].origin.folder.parts) - len(root.parts) for path in paths]
        for depth in range(min(folder_counts)):
            # If the folder names differ in more than their labelled numbers, use one field for the whole name.
            texts = {path.parts[len(root.parts) + depth] for path in paths}
            if len({row[depth] for row in rows}) > 1 and len(texts) > 1:
                name = "run" if not any("{run}" in part for row in rows for part in row) else f"folder{depth + 1}"
                for row in rows:
                    row[depth] = f"{{{name}}}"
        patterns.update("/".join(row) for row in rows)
    # Where one pattern lacks a hyphen that another has before a field, that hyphen is the field's minus sign.
    unsigned = {
        pattern: {pattern[:at] + pattern[at + 1 :] for at in range(len(pattern)) if pattern.startswith("-{", at)}
        for pattern in patterns
    }
    return [pattern for pattern, _ in patterns.most_common() if unsigned[pattern].isdisjoint(patterns)]


def _templates(path: Path, reading: PathReading) -> list[str]:
    """Return the components of a path, with each varying field replaced by a placeholder such as `{step}`."""
    parts, used = list(path.parts[1:]), set[str]()
    pieces: defaultdict[int, list[str]] = defaultdict(list)
    ends: defaultdict[int, int] = defaultdict(int)
    for token in tokenize(path).tokens:
        is_nickname = token.kind is Kind.WORD and token.position not in reading.placeholders
        if not is_nickname and (name := reading.placeholders.get(token.position)) is not None:
            name = "" if name in used or not name.isascii() else name
            used.add(name)
            pieces[token.depth] += [_escaped(parts[token.depth][ends[token.depth] : token.start]), f"{{{name}}}"]
            ends[token.depth] = token.end
    return ["".join(pieces[depth]) + _escaped(part[ends[depth] :]) for depth, part in enumerate(parts)]
