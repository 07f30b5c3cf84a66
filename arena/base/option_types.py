"""Annotated types for declaring options. Each type carries its valid range, which msgspec checks."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Protocol, TypedDict

from msgspec import Meta

from arena.base.errors import UsageError
from players.option import Option
from records.db.entrants import check_name


@dataclass(frozen=True, slots=True)
class Check:
    """An `Annotated` marker that adds a validation function, which raises `ArenaError` or `ValueError` on a
    bad value.
    """

    function: Callable[[Any], object]


@dataclass(frozen=True, slots=True)
class PathKind:
    """An `Annotated` marker for a path, with the conditions that the command line checks before the job starts."""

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


class LiveModule(Protocol):
    """A `torch.nn.Module`, described without importing torch."""

    def state_dict(self) -> Any: ...


NewName = Annotated[Name, Check(check_name)]
"""A name that will be stored in the database, and so must pass `check_name`."""
Names = Name | Sequence[Name]
"""One name or a sequence of names. On the command line, several are given by repeating the flag."""

StrPath = Annotated[str | os.PathLike[str], PathKind()]
File = Annotated[StrPath, PathKind(can_be_folder=False)]
Folder = Annotated[StrPath, PathKind(can_be_file=False)]
ExistingPath = Annotated[StrPath, PathKind(must_exist=True)]
ExistingFile = Annotated[StrPath, PathKind(must_exist=True, can_be_folder=False)]
ExistingFolder = Annotated[StrPath, PathKind(must_exist=True, can_be_file=False)]
ExistingPaths = ExistingPath | Sequence[ExistingPath]

Force = Annotated[bool, Option("Overwrite the output file if it exists.")]
Trust = Annotated[
    bool,
    Option(
        "Allow code in the database that you did not register yourself to run: entrants' commands, exported models"
        " and network classes. Your consent is remembered."
    ),
]


class TrustOption(TypedDict, total=False):
    """The `trust` option, for commands that load stored entrants and so may run code from the database."""

    trust: Trust


class ChoiceOptions(TypedDict, total=False):
    """The options that select entrants by training run or by tag.

    Methods that take these options also accept glob patterns, such as `gen1*`, as entrant names.
    """

    run: Annotated[Names, Option("Select the entrants of this training run.", "RUN")]
    tag: Annotated[Names, Option("Select the entrants that have this tag.", "TAG")]


def as_names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def with_suffix(path: StrPath, *suffixes: str) -> Path:
    """Return `path` as a `Path`. Raise `UsageError` unless it already ends in one of the lower-case `suffixes`."""
    if Path(path).suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the file's name must end in {' or '.join(suffixes)}")
    return Path(path)
