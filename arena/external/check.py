"""`arena check`: putting an entrant through the protocol."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from arena.cli.output import plural, say
from arena.entrants import roster
from arena.entrants.keys import listening_conditions
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.types import Fault, Notice, PlayedFixture, RunOptions
from records.entrants import EntrantKind
from records.store import Store
from referee import random_setup
from referee.control import RefusalReport
from referee.protocol import Code
from referee.types import Position, Reason

_OPPONENT = "random~999"
_EXIT_SECONDS = 5.0
_FORFEITS = {Reason.TIME: "overran its clock", Reason.ILLEGAL: "sent 200 illegal moves in a row"}


@dataclass(frozen=True, slots=True)
class Finding:
    label: str
    text: str

    @property
    def has_failed(self) -> bool:
        return self.label == "FAIL"

    def __str__(self) -> str:
        return f"{self.label:5} {self.text}"


def check_entrant(store: Store, name: str, options: RunOptions, wait: float) -> Iterator[Finding]:
    contenders = roster.resolve_all(store, [name, _OPPONENT])
    kind = contenders[name].entrant.kind
    options = replace(options, audit=True, stall_timeout=max(options.turn_time or 0, 5), logs=store.folder / "logs")
    options = listening_conditions(store, contenders, options, curve=False)
    ensure_compiled(say)
    with LocalExecutor(contenders, options) as runner:
        trial = _Trial(runner, name, wait if not contenders[name].entrant.is_ours else None)
        yield from trial.play("says hello, and plays whole games as Doctor and as Plague", pairs=2)
        if trial.is_lost:
            return
        if runner.can_set_up(name):
            yield from trial.play("plays the set-up", pairs=1, play_setup=True)
        else:
            yield Finding("note", "does not offer to play the set-up, so it cannot take part in --play-setup")
        if kind is EntrantKind.REMOTE and not trial.is_lost:  # The arena restarts a command along with the referee.
            runner.restart_referee()
            yield from trial.play("says hello again after the referee restarts", pairs=1)
        if kind is EntrantKind.COMMAND and not trial.is_lost:
            runner.dismiss_outsiders(_EXIT_SECONDS)
            lingers = bool(runner.supervisor.programs)
            yield (
                Finding("FAIL", f"is still running {_EXIT_SECONDS:g} s after `done`")
                if lingers
                else Finding("ok", "exits on `done`")
            )


class _Trial:
    def __init__(self, runner: LocalExecutor, name: str, wait: float | None) -> None:
        self.is_lost = False
        """Whether it has failed so badly that no more can be learnt."""
        self._runner, self._name, self._wait = runner, name, wait

    def play(self, aim: str, pairs: int, play_setup: bool = False) -> Iterator[Finding]:
        refusals: Counter[tuple[str, str]] = Counter()
        problem = self._watch(pairs, play_setup, refusals)
        self.is_lost = problem is not None
        examples = dict(reversed(refusals.keys()))
        for code, message in examples.items():
            times = plural(sum(count for (other, _), count in refusals.items() if other == code), "time")
            # Finding moves by guessing is allowed, and so is a request that crossed a restart.
            is_allowed = code in (Code.ILLEGAL, Code.UNKNOWN_TICKET)
            yield Finding("note" if is_allowed else "FAIL", f"was refused with `{code}` {times}; the first: {message}")
        yield Finding("FAIL", problem) if problem else Finding("ok", aim)

    def _watch(self, pairs: int, play_setup: bool, refusals: Counter[tuple[str, str]]) -> str | None:
        """Returns the first thing that ends the trial."""
        starts = [Position(s.tiles) if play_setup else s for s in (random_setup(0, number) for number in range(pairs))]
        seatings = ((self._name, _OPPONENT), (_OPPONENT, self._name))
        schedule = Schedule(
            Fixture(*seats, number, start, 0) for number, start in enumerate(starts) for seats in seatings
        )
        began = time.monotonic()
        for news in self._runner.play(schedule):
            refusals.update((item.code, item.message) for item in news if isinstance(item, RefusalReport))
            for item in news:
                if isinstance(item, Fault) and item.entrant == self._name:
                    return item.cause
                if isinstance(item, PlayedFixture) and item.ended.reason in _FORFEITS:
                    return f"{_FORFEITS[item.ended.reason]} in turn {item.ended.turns}"
                if isinstance(item, Notice):
                    say(item.text)
            if self._wait and time.monotonic() - began > self._wait and not self._runner.has_joined(self._name):
                return f"said no valid `hello` within {self._wait:g} s"
        return None
