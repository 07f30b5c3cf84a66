"""Checking the arguments of `Arena`'s methods. The command line relies on the same checks."""

import functools
import inspect
import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from arena.errors import UsageError, wrong_usage
from players.search.settings import MAX_SIMULATIONS
from records.entrants import check_name
from records.games import Filter
from referee.errors import ArenaError, one_line
from referee.runtime.wording import option
from referee.types import Reason

P = ParamSpec("P")
R = TypeVar("R")
StrPath = str | os.PathLike[str]
Names = str | Sequence[str]
"""One name or several, where the command line repeats a flag."""
Paths = StrPath | Sequence[StrPath]
Class = str | Callable[..., Any]
"""A network's class, or where to find it: `MODULE:NAME` or `FILE.py:NAME`."""
ClassArguments = str | dict[str, Any] | list[Any]
Check = Callable[[Any], Any]
"""Returns the value in its plain form, or raises `ValueError` with what it must be."""

PRECISIONS = ("fp32", "bf16", "int8")
INCLUDABLE = ("sprt", "people", "played-setup")
OPENINGS = ("balanced", "dealt")
WINNERS = ("doctor", "plague", "draw")
REASONS = tuple(str(reason) for reason in Reason if reason is not Reason.VOID)


def whole(least: int = 0, most: int = 10**9) -> Check:
    def check(value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
            raise ValueError(f"a whole number from {least} to {most:,}")
        return int(value)

    return check


def number(least: float = -math.inf, most: float = math.inf) -> Check:
    def check(value: Any) -> float:
        if not isinstance(value, numbers.Real) or not math.isfinite(value) or not least <= float(value) <= most:
            limits = [
                f"{words} {limit:,g}"
                for words, limit in (("at least", least), ("at most", most))
                if math.isfinite(limit)
            ]
            raise ValueError(" ".join(["a finite number", " and ".join(limits)]).strip())
        return float(value)

    return check


def positive(value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) <= 1e6:
        raise ValueError("a number above 0 and at most 1,000,000")
    return float(value)


def one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return str(value)

    return check


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("a name")
    return value


def new_name(value: Any) -> str:
    """For a name that is going to be stored."""
    with wrong_usage():
        return check_name(text(value))


def each(check: Check) -> Check:
    """For one value or several."""
    return lambda values: tuple(map(check, values if isinstance(values, list | tuple | set) else [values]))


def two(check: Check, what: str) -> Check:
    def check_both(values: Any) -> tuple[Any, Any]:
        if not isinstance(values, list | tuple) or len(values) != 2:
            raise ValueError(what)
        return check(values[0]), check(values[1])

    return check_both


def _ports(values: Any) -> Any:
    doctor, plague = two(whole(1, 65535), "two ports, Doctor's and Plague's")(values)
    if doctor == plague:
        raise ValueError("two different ports")
    return doctor, plague


def _anchors(value: Any) -> Any:
    return {text(name): number()(elo) for name, elo in value.items()} if isinstance(value, dict) else each(text)(value)


def _device(value: Any) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,3})?", str(value)):
        raise ValueError("auto, cpu, cuda or cuda:N")
    return str(value)


def _any_number(value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise ValueError("numbers")
    return float(value)


_CHECKS: dict[str, Check] = {
    **dict.fromkeys(("pairs", "games", "generations", "batch", "count", "playouts"), whole(1)),
    **dict.fromkeys(("generation", "limit", "replay"), whole()),
    **dict.fromkeys(("workers", "capacity"), whole(1, 1024)),
    **dict.fromkeys(
        ("target_error", "stall_timeout", "turn_time", "wait", "interval", "minutes", "learning_rate"), positive
    ),
    **dict.fromkeys(("name", "client", "friend"), new_name),
    **dict.fromkeys(("names", "tournament", "player", "gauntlet", "exclude", "tag", "untag"), each(text)),
    **dict.fromkeys(("first", "second", "opponent", "doctor", "plague", "init", "won_by", "lost_by", "with_"), text),
    **dict.fromkeys(("alpha", "beta"), number()),
    "seed": whole(0, 2**63 - 1),
    "sims": whole(0, MAX_SIMULATIONS),
    "blocks": whole(1, 64),
    "channels": whole(4, 512),
    "batch_size": whole(2, 65_536),
    "window": whole(1000, 10**8),
    "prior": number(0),
    "tolerance": number(0.1, 50),
    "sprt": two(_any_number, "two Elo differences, such as (0, 35)"),
    "ports": _ports,
    "port": whole(0, 65535),
    "device": _device,
    "precision": one_of(*PRECISIONS),
    "openings": one_of(*OPENINGS),
    "anchor": _anchors,
    "side": one_of("doctor", "plague"),
    "winner": one_of(*WINNERS),
    "reason": one_of(*REASONS),
    "include": each(one_of(*INCLUDABLE)),
}
"""By the argument's name, in whichever method has it."""


def checked(**overrides: Check) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Check a method's arguments by their names, and turn the system's errors in it into `ArenaError`."""

    def decorate(method: Callable[P, R]) -> Callable[P, R]:
        signature, checks = inspect.signature(method), _CHECKS | overrides

        @functools.wraps(method)
        def call(*arguments: P.args, **keywords: P.kwargs) -> R:
            bound = signature.bind(*arguments, **keywords)
            for name, value in bound.arguments.items():
                if name in checks and not (value is None and signature.parameters[name].default is None):
                    bound.arguments[name] = _apply(checks[name], name, value)
            try:
                return method(*bound.args, **bound.kwargs)
            except BrokenPipeError:
                raise  # It comes from a handler's own printing, not from the job.
            except OSError as error:
                raise ArenaError(one_line(error)) from error

        return call

    return decorate


def _apply(check: Check, name: str, value: object) -> Any:
    try:
        return check(value)
    except UsageError:
        raise
    except (ValueError, OverflowError) as wanted:
        raise UsageError(f"{option(name).removesuffix('=')} must be {wanted}, not {value!r:.60}") from None


def as_names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def as_paths(paths: Paths | Iterable[StrPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def with_suffix(path: StrPath, *suffixes: str) -> Path:
    if Path(path).suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the file's name must end in {' or '.join(suffixes)}")
    return Path(path)


def game_filter(
    tournament: Names,
    player: Names,
    doctor: str | None,
    plague: str | None,
    winner: str | None,
    reason: str | None,
    won_by: str | None,
    lost_by: str | None,
) -> Filter:
    ending = Reason(reason) if reason else None
    return Filter(as_names(tournament), as_names(player), doctor, plague, winner, ending, won_by, lost_by)
