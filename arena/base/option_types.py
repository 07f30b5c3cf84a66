"""The types that options are declared with. Each carries its own limits, which msgspec checks."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

from msgspec import Meta

from arena.base.errors import UsageError
from players.option import Option
from records.db.entrants import check_name


@dataclass(frozen=True, slots=True)
class Check:
    """Marks a type whose values must also pass a function, which raises `ArenaError` or `ValueError`."""

    function: Callable[[Any], object]


@dataclass(frozen=True, slots=True)
class PathKind:
    """Marks a path, and says what the command line may insist on before the job starts."""

    must_exist: bool = False
    can_be_file: bool = True
    can_be_folder: bool = True
    can_be_game_id: bool = False


Whole = Annotated[int, Meta(ge=0, le=10**9)]
Count = Annotated[int, Meta(ge=1, le=10**9)]
Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Number = Annotated[float, Meta(ge=-1e9, le=1e9, description="a finite number")]
Positive = Annotated[float, Meta(gt=0, le=1e6)]

Name = Annotated[str, Meta(description="a name")]
NewName = Annotated[Name, Check(check_name)]
"""A name that is going to be stored."""
Names = Name | Sequence[Name]
"""One name or several. The command line repeats the flag."""

StrPath = Annotated[str | os.PathLike[str], PathKind()]
File = Annotated[StrPath, PathKind(can_be_folder=False)]
Folder = Annotated[StrPath, PathKind(can_be_file=False)]
ExistingPath = Annotated[StrPath, PathKind(must_exist=True)]
ExistingFile = Annotated[StrPath, PathKind(must_exist=True, can_be_folder=False)]
ExistingFolder = Annotated[StrPath, PathKind(must_exist=True, can_be_file=False)]
ExistingPaths = ExistingPath | Sequence[ExistingPath]

Force = Annotated[bool, Option("Replace the file if it exists.")]
Trust = Annotated[bool, Option("Run stored commands and programs that you did not register. Needed only once.")]


class TrustOption(TypedDict, total=False):
    """For a job that loads stored entrants."""

    trust: Trust


class ChoiceOptions(TypedDict, total=False):
    """The options that choose entrants by run or tag. The entrants' names may also be patterns, such as `gen1*`."""

    run: Annotated[Names, Option("Only the entrants of this run.", "RUN")]
    tag: Annotated[Names, Option("Only entrants with this tag.", "TAG")]


def as_names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def with_suffix(path: StrPath, *suffixes: str) -> Path:
    if Path(path).suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the file's name must end in {' or '.join(suffixes)}")
    return Path(path)
