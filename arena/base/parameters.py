"""Reading the declarations of options, and checking values against them. `players.option` shows one."""

import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, ParamSpec, Self, TypeVar, Union, cast, get_args, get_origin

import msgspec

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
    """An option's type annotation, taken apart.

    Attributes:
        annotation: The whole annotation.
        value_type: The type of one value. Of a union it is the first member, which is what the command line gives.
        marks: All that `Annotated` adds on the way to that type, the outermost last.
        is_repeatable: Whether a `Sequence` of such values will do too.
    """

    annotation: Any
    value_type: Any
    marks: tuple[object, ...]
    is_repeatable: bool

    @classmethod
    def of(cls, annotation: Any) -> Self:
        value_type, marks, is_repeatable = annotation, list[object](), False
        while (origin := get_origin(value_type)) in (Annotated, Union, UnionType):
            value_type, *others = get_args(value_type)
            if origin is Annotated:
                marks = others + marks
            else:
                is_repeatable |= any(get_origin(other) is Sequence for other in others)
        return cls(annotation, value_type, tuple(marks), is_repeatable)

    def mark(self, kind: type[M]) -> M | None:
        """The outermost mark of that kind."""
        return next((mark for mark in reversed(self.marks) if isinstance(mark, kind)), None)

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.value_type) if get_origin(self.value_type) is Literal else ()

    @property
    def default(self) -> object:
        """The option's default as a key of a `TypedDict`, where Python has no syntax for one."""
        declared = self.mark(Option)
        if declared is None or declared.default is not None or declared.has_opposite:
            return declared and declared.default
        if self.is_repeatable:
            return ()
        return False if self.value_type is bool else None

    def checked(self, name: str, value: object) -> object:
        """The value in its plain form. Raises `UsageError` if it does not fit."""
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
        """The valid values in words, to follow "must be"."""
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
    """Whether msgspec can check it. A path, a class or a module is checked by the job that opens it."""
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
    """Each key of a `TypedDict` of options, with its default."""
    return {name: Declaration.of(annotation).default for name, annotation in group.__annotations__.items()}


def only(group: type[M], keywords: Mapping[str, object]) -> M:
    """Those of the keywords that are keys of a `TypedDict` of options, and the defaults of its other keys."""
    return cast(M, {name: keywords.get(name, default) for name, default in defaults_of(group).items()})


def signature_of(function: Callable[..., object]) -> inspect.Signature:
    """The function's signature, with each key of its `**options: Unpack[Group]` as a keyword of its own."""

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
    """Check a method's arguments against their declarations, and fill in the defaults of its `**options`.

    An `OSError` from the method is raised as an `ArenaError`, and a list that it returns becomes `Results`.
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
            raise  # It comes from a handler's own printing, not from the job.
        except OSError as error:
            raise ArenaError(one_line(error)) from error

    # `help` and notebooks then list every keyword with its default, and without the marks.
    shown = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    vars(call)["__signature__"] = signature.replace(parameters=shown)
    return call
