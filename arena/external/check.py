"""`arena check`: putting an entrant through the protocol."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from arena.base.context import Context
from arena.base.events import Emit, Event, Notice
from arena.base.results import Result
from arena.base.text import plural
from arena.entrants import roster
from arena.entrants.execution_settings import prepared_for
from arena.execution.compiling import ensure_compiled
from arena.execution.events import Fault
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.types import PlayedFixture, ResolvedEntrant
from referee import random_setup
from referee.server.control import RefusalReport
from referee.server.protocol import Code
from referee.types import Position, Reason

_OPPONENT = "random~999"
_EXIT_SECONDS = 5.0
_FORFEITS = {Reason.TIME: "overran its clock", Reason.ILLEGAL: "sent 200 illegal moves in a row"}


@dataclass(frozen=True)
class Finding(Result):
    """One thing that an entrant did right or wrong, or that its author should know."""

    label: Literal["ok", "note", "FAIL"]
    text: str


@dataclass(frozen=True)
class CheckResult(Result):
    """All the findings of a check. The entrant has passed if `failures` is 0."""

    name: str
    findings: list[Finding]
    failures: int


@dataclass(frozen=True, slots=True)
class Checked(Event):
    """`check` has one more finding."""

    finding: Finding


def check_entrant(context: Context, name: str, wait: float) -> CheckResult:
    """Try an entrant in a few games, and report what it gets wrong.

    `wait` is how long an entrant that is not hosted may take to say `hello`.
    """
    entrants, emit = roster.resolve_all(context.store, [name, _OPPONENT]), context.emit
    stall_timeout = max(context.settings["turn_time"] or 0, 5)
    settings = prepared_for(entrants, context.with_settings(audit=True, stall_timeout=stall_timeout)).settings
    ensure_compiled(emit, entrants.values())
    findings = []
    with LocalExecutor(entrants, settings) as executor:
        for finding in _Checker(executor, entrants[name], wait, emit).run():
            findings.append(finding)
            emit(Checked(finding))
    return CheckResult(name, findings, sum(finding.label == "FAIL" for finding in findings))


class _Checker:
    """Plays a few games with one entrant against `random`, each round testing one part of the protocol."""

    def __init__(self, executor: LocalExecutor, entrant: ResolvedEntrant, wait: float, emit: Emit) -> None:
        self._executor, self._entrant, self._name, self._emit = executor, entrant, entrant.name, emit
        self._wait = None if entrant.is_hosted else wait
        self._has_broken_down = False

    def run(self) -> Iterator[Finding]:
        yield from self._round("says hello, and plays whole games as Doctor and as Plague", pairs=2)
        if self._has_broken_down:
            return
        if self._executor.can_set_up(self._name):
            yield from self._round("plays the set-up", pairs=1, play_setup=True)
        else:
            yield Finding("note", "does not offer to play the set-up, so it cannot take part where that is played")
        if self._entrant.needs_endpoint and not self._has_broken_down:
            self._executor.restart_referee()
            yield from self._round("says hello again after the referee restarts", pairs=1)
        if self._entrant.is_program and not self._has_broken_down:
            self._executor.dismiss_external(_EXIT_SECONDS)
            if self._executor.supervisor.programs:
                yield Finding("FAIL", f"is still running {_EXIT_SECONDS:g} s after `done`")
            else:
                yield Finding("ok", "exits on `done`")

    def _round(self, aim: str, pairs: int, play_setup: bool = False) -> Iterator[Finding]:
        refusals: Counter[tuple[str, str]] = Counter()
        problem = self._play(pairs, play_setup, refusals)
        self._has_broken_down = problem is not None
        examples = dict(reversed(refusals.keys()))
        for code, message in examples.items():
            times = plural(sum(count for (other, _), count in refusals.items() if other == code), "time")
            # Finding moves by guessing is allowed, and so is a request that crossed a restart.
            is_allowed = code in (Code.ILLEGAL, Code.UNKNOWN_TICKET)
            yield Finding("note" if is_allowed else "FAIL", f"was refused with `{code}` {times}; the first: {message}")
        yield Finding("FAIL", problem) if problem else Finding("ok", aim)

    def _play(self, pairs: int, play_setup: bool, refusals: Counter[tuple[str, str]]) -> str | None:
        """Play the round, counting refusals. Returns the problem that ended it early, if any."""
        starts = [Position(s.tiles) if play_setup else s for s in (random_setup(0, number) for number in range(pairs))]
        seatings = ((self._name, _OPPONENT), (_OPPONENT, self._name))
        schedule = Schedule(
            Fixture(*seats, number, start, 0) for number, start in enumerate(starts) for seats in seatings
        )
        began = time.monotonic()
        for events in self._executor.play(schedule):
            refusals.update((item.code, item.message) for item in events if isinstance(item, RefusalReport))
            for item in events:
                if isinstance(item, Fault) and item.entrant == self._name:
                    return item.cause
                if isinstance(item, PlayedFixture) and item.ended.reason in _FORFEITS:
                    return f"{_FORFEITS[item.ended.reason]} in turn {item.ended.turns}"
                if isinstance(item, Notice):
                    self._emit(item)
            if self._wait and time.monotonic() - began > self._wait and not self._executor.has_joined(self._name):
                return f"said no valid `hello` within {self._wait:g} s"
        return None
