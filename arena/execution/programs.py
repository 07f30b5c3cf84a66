"""Starting and stopping outside programs, so that only those with games to play are running."""

from collections.abc import Iterable, Set

from arena.base.execution_options import ExecutionSettings, cores_of
from arena.execution.pool import ProcessPool
from arena.execution.processes import ChildProcess, last_line
from arena.execution.schedule import Pairing
from arena.execution.types import ResolvedEntrants
from players.process import commands
from records.files.logs import CappedLog
from records.files.writing import file_name
from referee.server import control

MIN_PROGRAMS = 4
"""One program may run for each core, but at least this many, since a program is idle during its opponent's turn."""
EXIT_SECONDS = 3.0
"""How long a program has to exit after it is told `done`, before it is killed."""
_LAUNCHER_EXIT_SECONDS = 2.0


def choose_programs(
    pairings: Iterable[Set[str]], running: Set[str], playing: Set[str], limit: int
) -> tuple[list[str], list[str]]:
    """Decide which programs to start, and which to stop in order to make room for them.

    A running program is stopped only when it has no game in progress, and none due against the other running programs.

    Args:
        pairings: The one or two programs of each pairing that has games due, in the order of the schedule.
        running: The programs that are running.
        playing: The entrants that have a game in progress.
        limit: The most programs that may run at once.

    Returns:
        The programs to start, and the programs to stop first.
    """
    pairings, chosen = list(pairings), set(running)
    idle = sorted(chosen.difference(playing, *(pairing for pairing in pairings if pairing <= chosen)))
    for pairing in pairings:
        spare = [name for name in idle if name not in pairing and name in chosen]
        if (excess := len(chosen | pairing) - limit) > len(spare):
            continue
        chosen = (chosen | pairing) - set(spare[: max(excess, 0)])
        idle = [name for name in idle if name not in pairing]
    return sorted(chosen - running), sorted(running - chosen)


class Programs:
    """The launcher processes of one call. A launcher runs an outside program, or a gateway for TCP clients.

    Attributes:
        launchers: The running launchers, each with its entrant's name.
    """

    def __init__(self, pool: ProcessPool, entrants: ResolvedEntrants, settings: ExecutionSettings) -> None:
        self.launchers: dict[ChildProcess, str] = {}
        self._pool, self._entrants, self._logs = pool, entrants, settings["logs"]
        self._limit = max(MIN_PROGRAMS, cores_of(settings))
        self._limited = {name for name, entrant in entrants.items() if entrant.is_program}
        self._leaving: dict[str, float] = {}
        """The programs that were told `done`, each with the time at which it will be killed."""

    def is_running(self, name: str) -> bool:
        return name in self.launchers.values()

    def is_leaving(self, name: str) -> bool:
        """Return whether a program was told `done`, in which case its exit is not a crash."""
        return name in self._leaving

    def adjust(self, due: list[Pairing], playing: Set[str]) -> list[str]:
        """Start the launchers that these pairings need, as far as there is room, and dismiss idle programs for that.

        Args:
            due: The pairings that have fixtures waiting, in the order of the schedule.
            playing: The entrants that have a game in progress.

        Returns:
            The programs that were dismissed. They must get no more games.
        """
        for name in {name for pairing in due for name in pairing} - self._limited:
            self._start(name)
        for name, deadline in list(self._leaving.items()):
            if self._pool.clock.now() > deadline:
                self.stop(name)
        if self._leaving or not self._limited:
            return []
        needs = filter(None, map(self._limited.intersection, due))
        to_start, to_stop = choose_programs(
            needs, self._limited.intersection(self.launchers.values()), playing, self._limit
        )
        if to_stop:
            self._pool.referee.send(control.Finish(to_stop))
            self._leaving = dict.fromkeys(to_stop, self._pool.clock.now() + EXIT_SECONDS)
        else:
            for name in to_start:
                self._start(name)
        return to_stop

    def stop(self, name: str) -> None:
        """Kill an entrant's launcher and its program, if they are running."""
        for child in [child for child, its_name in self.launchers.items() if its_name == name]:
            del self.launchers[child]
            if child in self._pool.children:
                # When its input closes, a launcher ends all its descendants, including those outside its group.
                child.stdin.close()
                self._pool.end(child, _LAUNCHER_EXIT_SECONDS)
        if self._leaving.pop(name, None) and not self._leaving:
            self._pool.referee.send(self._pool.admission())  # This lifts `Finish`, so that they can play again later.

    def stop_all(self) -> None:
        for name in list(self.launchers.values()):
            self.stop(name)

    def last_output(self, name: str) -> str:
        """Return the last line that an entrant's program printed, as a suffix for an error message."""
        log = self._log(name)
        return last_line(log.tail(), log if self._logs else None)

    def _start(self, name: str) -> None:
        resolved, pool = self._entrants[name], self._pool
        if resolved.launcher and not self.is_running(name):
            (log := self._log(name)).begin_section()
            launch = commands.Launch(
                pool.endpoint, resolved.entrant, pool.secrets[name], str(log.path), resolved.checkpoint
            )
            self.launchers[pool.start(resolved.launcher, launch, log=log, one_thread=False)] = name

    def _log(self, name: str) -> CappedLog:
        return CappedLog((self._logs or self._pool.folder) / f"{file_name(name)}.log")
