"""`arena gateway`: the reference's two clients play each other on given set-ups, judged by our referee."""

import datetime
from dataclasses import dataclass, replace
from pathlib import Path

from arena.base.events import Emit, Event, Notice, ProgressReporter
from arena.base.execution_options import execution_settings
from arena.base.results import Result
from arena.entrants.kinds import TcpEntrant
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.types import PlayedFixture, ResolvedEntrants
from arena.external.gateway_games import DOCTOR, PLAGUE, GatewayGames
from records import write_sgf
from records.db.entrants import Entrant, EntrantKind
from records.files.writing import atomic_write
from records.record import GameFlags, Seat
from referee import ArenaError
from referee.support.clock import RunningClock

GONE_SECONDS = 10.0


@dataclass(frozen=True)
class GatewayResult(Result):
    """How many games this run saved."""

    games: int


def run_gateway(
    load_dir: Path, save_dir: Path, batch: int, seed: int, ports: tuple[int, int], emit: Emit
) -> GatewayResult:
    """Play the set-ups in turn, `batch` times each. After `batch` games in all, it also ends if the clients leave.

    That serves the reference's scripts, which give one number, the total, to the server and to both clients.
    """
    games = GatewayGames(load_dir, save_dir, batch, seed, emit)
    if not games.due:
        emit(Notice("Every game has been played already."))
        return GatewayResult(0)
    save_dir.mkdir(parents=True, exist_ok=True)
    clients: ResolvedEntrants = {
        DOCTOR: TcpEntrant(Entrant(DOCTOR, EntrantKind.TCP, ports=[ports[0], 0])),
        PLAGUE: TcpEntrant(Entrant(PLAGUE, EntrantKind.TCP, ports=[0, ports[1]])),
    }
    ensure_compiled(emit)
    saved, enough, clock = 0, max(1, batch - games.saved_before), RunningClock()
    needed_at = clock.now()
    with LocalExecutor(clients, execution_settings()) as executor, ProgressReporter(emit, "gateway") as progress:
        for events in executor.play(games.schedule()):
            for event in events:
                if isinstance(event, PlayedFixture):
                    atomic_write(games.path_of(event.fixture), _sgf_of(event, clients))
                    saved += 1
                    progress.update(saved, games.due)
                elif isinstance(event, Event) and saved < enough:  # After that, a client's leaving is no fault.
                    emit(event)
            if saved < enough or any(map(executor.has_joined, clients)):
                needed_at = clock.now()
            elif clock.now() - needed_at > GONE_SECONDS:
                break
    if saved < enough:
        raise ArenaError(f"only {saved} of {enough} games were played; the same call plays the rest")
    return GatewayResult(saved)


def _sgf_of(played: PlayedFixture, clients: ResolvedEntrants) -> bytes:
    record = played.record(clients, "gateway", datetime.date.today().isoformat(), GameFlags.ORDINARY)
    # The clients have no names, so `arena import --doctor --plague` can give them some.
    return write_sgf(replace(record, doctor=Seat(), plague=Seat())).encode()
