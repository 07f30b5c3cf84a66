"""`arena check`: test games that show whether a player, such as an outside program, follows the referee's protocol."""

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
    """One observation from `arena check` about an entrant's behaviour.

    Attributes:
        label: `ok` for a test that passed, `FAIL` for one that failed, or `note` for information that is not a failure.
        text: What the entrant did, as a phrase such as "plays the set-up".
    """

    label: Literal["ok", "note", "FAIL"]
    text: str


@dataclass(frozen=True)
class CheckResult(Result):
    """The result of `arena check`.

    Attributes:
        name: The name of the entrant that was checked.
        findings: All the findings, in the order in which they were made.
        failures: The number of findings labelled `FAIL`. The entrant has passed if this is 0.
    """

    name: str
    findings: list[Finding]
    failures: int


@dataclass(frozen=True, slots=True)
class Checked(Event):
    """Event emitted by `arena check` for each finding, as soon as it is made.

    Attributes:
        finding: The new finding.
    """

    finding: Finding


def check_entrant(context: Context, name: str, wait: float) -> CheckResult:
    """Play a few test games with an entrant, and report whether it follows the protocol. No game is stored.

    Args:
        context: The call's context. A `Checked` event is emitted for each finding.
        name: The entrant's name.
        wait: The seconds that a program or remote player may take to send its `hello` message.

    Returns:
        The findings, and the number of failures among them.
    """
    entrants, emit = roster.resolve_all(context.store, [name, _OPPONENT]), context.emit
    stall_timeout = max(context.settings["turn_time"] or 0, 5)
    settings = prepared_for(entrants, context.with_settings(audit=True, stall_timeout=stall_timeout)).settings
    ensure_compiled(emit, entrants.values())
    findings = []
    with LocalExecutor(entrants, settings, context.pools) as executor:
        for finding in _Checker(executor, entrants[name], wait, emit).run():
            findings.append(finding)
            emit(Checked(finding))
    return CheckResult(name, findings, sum(finding.label == "FAIL" for finding in findings))


class _Checker:
    """A test that plays one entrant against the built-in player `random` in several rounds, each covering one part of
    the protocol.
    """

    def __init__(self, executor: LocalExecutor, entrant: ResolvedEntrant, wait: float, emit: Emit) -> None:
        self._executor, self._entrant, self._name, self._emit = executor, entrant, entrant.name, emit
        self._wait = None if entrant.is_hosted else wait
        self._has_broken_down = False

    def run(self) -> Iterator[Finding]:
        """Play each round that applies to the entrant and yield its findings, stopping after a round that cannot be
        completed.
        """
        yield from self._round("says hello, and plays whole games as Doctor and as Plague", pairs=2)
        if self._has_broken_down:
            return
        if self._executor.can_set_up(self._name):
            yield from self._round("plays the set-up", pairs=1, play_setup=True)
        else:
            yield Finding(
                "note", "does not offer to play the set-up phase, so it cannot enter tournaments that play it"
            )
        if self._entrant.needs_endpoint and not self._has_broken_down:
            self._executor.restart_referee()
            yield from self._round("says hello again after the referee restarts", pairs=1)
        if self._entrant.is_program and not self._has_broken_down:
            self._executor.dismiss_external(_EXIT_SECONDS)
            if self._executor.programs.launchers:
                yield Finding(
                    "FAIL", f"is still running {_EXIT_SECONDS:g} s after `done`, the message that tells it to exit"
                )
            else:
                yield Finding("ok", "exits on `done`")

    def _round(self, aim: str, pairs: int, play_setup: bool = False) -> Iterator[Finding]:
        """Play one round, and yield a finding for each kind of refused request and then one for the round as a whole.

        Args:
            aim: The text of the `ok` finding if the round is completed.
            pairs: The number of pairs of games to play.
            play_setup: Whether the players also play the set-up phase.
        """
        refusals: Counter[tuple[str, str]] = Counter()
        problem = self._play(pairs, play_setup, refusals)
        self._has_broken_down = problem is not None
        examples = dict(reversed(refusals.keys()))
        for code, message in examples.items():
            times = plural(sum(count for (other, _), count in refusals.items() if other == code), "time")
            # Two refusals are not failures: an entrant may find legal moves by trial and error, and a request sent
            # while the referee restarts has an outdated ticket.
            is_allowed = code in (Code.ILLEGAL, Code.UNKNOWN_TICKET)
            yield Finding(
                "note" if is_allowed else "FAIL", f"was refused with `{code}` {times}; the first message was: {message}"
            )
        yield Finding("FAIL", problem) if problem else Finding("ok", aim)

    def _play(self, pairs: int, play_setup: bool, refusals: Counter[tuple[str, str]]) -> str | None:
        """Play a round's games, and return a description of the problem that ended the round early, or None.

        Each request that the referee refuses is counted in `refusals`, keyed by error code and message.
        """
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
