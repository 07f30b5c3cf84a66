"""Generating the `Keyword Args:` section of a method's docstring from the declarations of its options."""

import inspect
import os
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from players.option import Option

_WIDTH = 108
"""`help` indents a method's docstring by up to eight columns, and the result should fit in 120."""
_AFTER_THE_ARGUMENTS = re.compile(r"^(?=(?:Returns|Yields|Raises|Examples?):$)|\Z", re.MULTILINE)
_COMMAND = re.compile(r"`arena ((?:setups |puzzles )?[a-z]+)`")
_FLAG = re.compile(r"`arena [^`]*`|`--([a-z][a-z-]*)`|(?<![\w`-])--([a-z][a-z-]*)")
_RESERVED_WORDS = {"class": "class_", "import": "import_games", "with": "with_"}
_TYPE_NAMES = {os.PathLike: "path", Sequence: "list", Mapping: "dict"}


def with_keyword_args(docstring: str, options: Iterable[tuple[inspect.Parameter, Option]]) -> str:
    """Return a Google-style docstring with a `Keyword Args:` section added after its `Args:`.

    Args:
        docstring: The docstring as it is written in the source.
        options: The parameters to describe, each with its declaration. Those that the docstring already lists under
            `Args:` are skipped.
    """
    text = inspect.cleandoc(docstring)
    entries = [_entry(parameter, option) for parameter, option in options if f"\n    {parameter.name}: " not in text]
    if not entries:
        return docstring
    before, after = _AFTER_THE_ARGUMENTS.split(text, maxsplit=1)
    return "\n".join([before.rstrip(), "", "Keyword Args:", *entries, "", after]).rstrip()


def for_python(text: str) -> str:
    """Respell the flags and commands in a help text: `--turn-time` as `turn_time`, and `arena rate` as `Arena.rate`.

    A quoted command that has arguments is left as it is.
    """

    def name_of(words: str) -> str:
        return _RESERVED_WORDS.get(words, words.replace("-", "_").replace(" ", "."))

    text = _FLAG.sub(lambda flag: f"`{name_of(flag[flag.lastindex])}`" if flag.lastindex else flag[0], text)
    return _COMMAND.sub(lambda command: f"`Arena.{name_of(command[1])}`", text)


def _entry(parameter: inspect.Parameter, option: Option) -> str:
    """Describe one keyword as `name (type, METAVAR): Help. Default: value.`"""
    default, text = parameter.default, option.help
    if default is parameter.empty:
        text += " Required."
    elif option.if_absent:
        text += f" Default: {option.if_absent}."
    elif default is not None and default != ():
        text += f" Default: {default!r}."
    kind = " or ".join(dict.fromkeys(_type_names(parameter.annotation)))
    return _wrapped(
        f"{parameter.name} ({kind}, {option.metavar})" if option.metavar else f"{parameter.name} ({kind})", text
    )


@cache
def _wrapped(heading: str, text: str) -> str:
    """Format one entry. The result is cached to keep imports fast, since many methods share an option."""
    return textwrap.fill(
        f"{heading}: {for_python(text)}",
        _WIDTH,
        initial_indent=" " * 4,
        subsequent_indent=" " * 8,
        break_on_hyphens=False,
    )


def _type_names(annotation: Any) -> list[str]:
    """Return a short name for each type or literal value that an annotation allows, other than None."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_names(arguments[0])
    if origin in (Union, UnionType):
        return [name for member in arguments if member is not NoneType for name in _type_names(member)]
    if origin is Literal:
        return list(map(repr, arguments))
    return [_TYPE_NAMES.get(origin or annotation) or (origin or annotation).__name__]
