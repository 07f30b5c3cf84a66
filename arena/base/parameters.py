"""Introspection of option declarations, and validation of arguments against them.

See `players.option` for an example of a declaration.
"""

import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, ParamSpec, Self, TypeVar, Union, cast, get_args, get_origin

import msgspec

from arena.base.docstrings import with_keyword_args
from arena.base.errors import UsageError
from arena.base.option_types import Check
from arena.base.results import Results
from players.option import Option
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import option

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M")


@dataclass(frozen=True, slots=True)
class Declaration:
    """The parsed type annotation of an option.

    Attributes:
        annotation: The whole annotation.
        value_type: The type of a single value. For a union it is the first member, which the command line parses to.
        marks: The `Annotated` metadata that wraps `value_type`, from innermost to outermost.
        is_repeatable: Whether a `Sequence` of values is also accepted.
    """

    annotation: Any
    value_type: Any
    marks: tuple[object, ...]
    is_repeatable: bool

    @classmethod
    def of(cls, annotation: Any) -> Self:
        """Parse an annotation by unwrapping its `Annotated` layers and unions."""
        value_type, marks, is_repeatable = annotation, list[object](), False
        while (origin := get_origin(value_type)) in (Annotated, Union, UnionType):
            value_type, *others = get_args(value_type)
            if origin is Annotated:
                marks = others + marks
            else:
                is_repeatable |= any(get_origin(other) is Sequence for other in others)
        return cls(annotation, value_type, tuple(marks), is_repeatable)

    def mark(self, kind: type[M]) -> M | None:
        """Return the outermost `Annotated` metadata of the given class, or None if there is none."""
        return next((mark for mark in reversed(self.marks) if isinstance(mark, kind)), None)

    @property
    def choices(self) -> tuple[str, ...]:
        """The allowed values if the type is a `Literal`, and otherwise an empty tuple."""
        return get_args(self.value_type) if get_origin(self.value_type) is Literal else ()

    @property
    def default(self) -> object:
        """The option's default when it is a key of a `TypedDict`, which has no syntax for defaults."""
        declared = self.mark(Option)
        if declared is None or declared.default is not None or declared.has_opposite or declared.is_python_only:
            return declared and declared.default
        if self.is_repeatable:
            return ()
        return False if self.value_type is bool else None

    def checked(self, name: str, value: object) -> object:
        """Validate a value of the option `name`, and return it converted to built-in Python types.

        Booleans, and types that msgspec cannot validate, are returned unchecked.

        Raises:
            UsageError: If the value has the wrong type or is out of range.
        """
        if self.value_type is bool or not _is_plain_data(self.annotation):
            return value
        try:
            plain = msgspec.convert(msgspec.to_builtins(value, enc_hook=_to_plain), self.annotation)
            if plain is not None and (check := self.mark(Check)):
                for each in plain if self.is_repeatable and not isinstance(plain, str) else [plain]:
                    check.function(each)
        except ArenaError as error:
            raise UsageError(str(error)) from None
        except (msgspec.ValidationError, TypeError, ValueError, OverflowError):
            raise UsageError(f"{option(name).removesuffix('=')} must be {self._wanted()}, not {value!r:.60}") from None
        return plain

    def _wanted(self) -> str:
        """Describe the valid values, as a phrase that completes "must be ..."."""
        meta = self.mark(msgspec.Meta) or msgspec.Meta()
        if meta.description:
            return meta.description
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        if self.value_type is int:
            return f"a whole number from {meta.ge:,} to {meta.le:,}"
        if self.value_type is float:
            lowest = f"from {meta.ge:g} to" if meta.gt is None else f"above {meta.gt:g} and at most"
            return f"a number {lowest} {meta.le:,.0f}"
        return "text"


def _is_plain_data(annotation: Any) -> bool:
    """Return whether msgspec can validate this type. Paths, classes and modules are left to the job that uses them."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _is_plain_data(arguments[0])
    if origin in (Union, UnionType, Sequence, Mapping, list, tuple):
        return all(map(_is_plain_data, arguments))
    return origin is Literal or annotation in (str, int, float, NoneType)


def _to_plain(value: Any) -> object:
    """Convert a path, or a NumPy or torch number, to a built-in type for msgspec."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def defaults_of(group: type) -> dict[str, Any]:
    """Return the default of each key in a `TypedDict` of options."""
    return {name: Declaration.of(annotation).default for name, annotation in group.__annotations__.items()}


def only(group: type[M], keywords: Mapping[str, object]) -> M:
    """Extract the keys of the `TypedDict` `group` from `keywords`, filling in the defaults of the missing ones."""
    return cast(M, {name: keywords.get(name, default) for name, default in defaults_of(group).items()})


def signature_of(function: Callable[..., object]) -> inspect.Signature:
    """Return a function's signature, with `**options: Unpack[Group]` expanded into one keyword per key of `Group`."""

    def expanded(parameter: inspect.Parameter) -> Iterator[inspect.Parameter]:
        if parameter.kind is not parameter.VAR_KEYWORD:
            yield parameter
            return
        (group,) = get_args(parameter.annotation)
        for name, default in defaults_of(group).items():
            yield inspect.Parameter(
                name, parameter.KEYWORD_ONLY, default=default, annotation=group.__annotations__[name]
            )

    signature = inspect.signature(inspect.unwrap(function))
    return signature.replace(parameters=[each for one in signature.parameters.values() for each in expanded(one)])


def checked(method: Callable[P, R]) -> Callable[P, R]:
    """Decorate a public method so that it validates its arguments and documents its keywords.

    The decorated method:

    - checks each argument against its declaration, and raises `UsageError` for an invalid one;
    - receives every key of its `**options`, with the defaults filled in;
    - raises `ArenaError` in place of `OSError`, and returns `Results` in place of a plain list;
    - has a `Keyword Args:` section in its docstring, generated from each `Option`'s help.
    """
    signature = signature_of(method)

    @functools.wraps(method)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        bound = signature.bind(*arguments, **keywords)
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            check = functools.partial(Declaration.of(parameter.annotation).checked, name)
            is_many = parameter.kind is parameter.VAR_POSITIONAL
            bound.arguments[name] = tuple(map(check, value)) if is_many else check(value)
        bound.apply_defaults()
        try:
            result: Any = method(*bound.args, **bound.kwargs)
            return cast(R, Results(result) if type(result) is list else result)
        except BrokenPipeError:
            raise  # It comes from an event handler that prints to a closed pipe, so the job has not failed.
        except OSError as error:
            raise ArenaError(one_line(error)) from error

    if method.__doc__:  # `python -OO` strips docstrings.
        marks = ((each, Declaration.of(each.annotation).mark(Option)) for each in signature.parameters.values())
        call.__doc__ = with_keyword_args(method.__doc__, ((each, mark) for each, mark in marks if mark and mark.help))
    # Let `help` and notebooks list every keyword with its default, but without its long annotation.
    shown = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    vars(call)["__signature__"] = signature.replace(parameters=shown)
    return call
