"""Conversion of a function's declared parameters into click arguments and flags."""

import inspect
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

import click
from msgspec import Meta

from arena.base.option_types import PathKind
from arena.base.parameters import Declaration, signature_of
from players.option import Option


def declared_parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    """Return a function's parameters with `**options` expanded, omitting the first (`self`, or a command's `Call`)."""
    return list(signature_of(function).parameters.values())[1:]


def click_parameters(function: Callable[..., object], without: Collection[str] = ()) -> Iterator[click.Parameter]:
    """Yield a click argument for each positional parameter, and a flag for each keyword marked with `Option`.

    Python-only options, and the parameters named in `without`, are skipped.
    """
    for parameter in declared_parameters(function):
        declaration = Declaration.of(parameter.annotation)
        option = declaration.mark(Option)
        if parameter.name in without:
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield _argument(parameter, declaration, option or Option())
        elif option and not option.is_python_only:
            yield _flag(parameter, declaration, option)


def _argument(parameter: inspect.Parameter, declaration: Declaration, option: Option) -> click.Argument:
    details: dict[str, Any] = {"type": _click_type(declaration), "metavar": option.metavar}
    if parameter.kind is parameter.VAR_POSITIONAL:
        details |= {"nargs": -1, "required": option.is_required}
    elif parameter.default is not parameter.empty:
        details |= {"required": False, "default": parameter.default}
    return click.Argument([parameter.name], **details)


def _flag(parameter: inspect.Parameter, declaration: Declaration, option: Option) -> click.Option:
    word = parameter.name.rstrip("_").replace("_", "-")
    names = [f"--{word}/--no-{word}" if option.has_opposite else f"--{word}", option.other_flag, parameter.name]
    details: dict[str, Any] = {"help": _help(parameter, declaration, option)}
    if declaration.value_type is bool:
        details |= {"is_flag": True, "default": None if option.has_opposite else False}
    else:
        details |= {"type": _click_type(declaration), "metavar": option.metavar or _metavar(declaration)}
        details["multiple"] = declaration.is_repeatable
        if parameter.default is parameter.empty or option.is_required:
            details["required"] = True
        else:
            details["default"] = parameter.default
    return click.Option([name for name in names if name], **details)


def _help(parameter: inspect.Parameter, declaration: Declaration, option: Option) -> str:
    """Return a flag's help text, with its default appended."""
    text = f"{option.help} Can be repeated." if declaration.is_repeatable else option.help
    default = option.if_absent or parameter.default
    if isinstance(default, bool) or default in (None, (), parameter.empty):
        return text
    values = default if isinstance(default, tuple) else [default]
    return (
        f"{text}  [default: {' '.join(f'{value:g}' if isinstance(value, float) else str(value) for value in values)}]"
    )


def _click_type(declaration: Declaration) -> Any:
    """Return the click type that parses an option's text.

    Range checks are left to the method, so that Python and the command line give the same error message.
    """
    if kind := declaration.mark(PathKind):
        if kind.can_be_game_id:
            return _game_source
        return click.Path(kind.must_exist, kind.can_be_file, kind.can_be_folder, readable=False, path_type=Path)
    if declaration.choices:
        return click.Choice(declaration.choices)
    if get_origin(declaration.value_type) is tuple:
        return tuple(Declaration.of(part).value_type for part in get_args(declaration.value_type))
    return declaration.value_type


def _metavar(declaration: Declaration) -> str | None:
    """Return the placeholder for an option's value in the help, or None to use click's default."""
    if kind := declaration.mark(PathKind):
        return None if kind.can_be_file else "DIR"
    if declaration.value_type is int:
        return "N"
    meta = declaration.mark(Meta)
    return "NAME" if meta and meta.description == "a name" else None


def _game_source(text: str) -> int | Path:
    """Parse a game argument: digits are a stored game's id, unless a file has that name. Anything else is a path."""
    return int(text[:20]) if text.isascii() and text.isdigit() and not Path(text).is_file() else Path(text)
