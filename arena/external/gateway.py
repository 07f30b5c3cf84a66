"""`arena gateway`: a replacement for the game server of PathogenEngine, the existing implementation of the game.

Two of that engine's TCP clients connect to it, and play each other from given set-ups (starting positions).
"""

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
    """The result of `arena gateway`.

    Attributes:
        games: The number of games that this call played and saved.
    """

    games: int


def run_gateway(
    load_dir: Path, save_dir: Path, batch: int, seed: int, ports: tuple[int, int], emit: Emit
) -> GatewayResult:
    """Referee games between two PathogenEngine clients, and save each game as an SGF file.

    The set-ups (starting positions) are played in rotation, `batch` times each. Once `batch` games have been saved in
    total, the call also ends normally if the clients disconnect. That supports PathogenEngine's scripts, which pass the
    same number, the total of games, to the server and to both clients.

    Args:
        load_dir: The file or folder of SGF records that holds the set-ups.
        save_dir: The folder for the finished games. Games that are already there are not played again.
        batch: The number of games on each set-up.
        seed: The random seed for completing unfinished set-ups.
        ports: The loopback ports for the Doctor client and the Plague client.
        emit: Receives progress and fault events.

    Returns:
        The number of games that this call saved.

    Raises:
        ArenaError: If play ends before `batch` games have been saved in total.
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
                elif isinstance(event, Event) and saved < enough:
                    # Once enough games are saved, the clients may disconnect, so faults are not reported.
                    emit(event)
            if saved < enough or any(map(executor.has_joined, clients)):
                needed_at = clock.now()
            elif clock.now() - needed_at > GONE_SECONDS:
                break
    if saved < enough:
        raise ArenaError(f"only {saved} of {enough} games were played; run the same command again to play the rest")
    return GatewayResult(saved)


def _sgf_of(played: PlayedFixture, clients: ResolvedEntrants) -> bytes:
    record = played.record(clients, "gateway", datetime.date.today().isoformat(), GameFlags.ORDINARY)
    # The clients have no names, so `arena import --doctor --plague` can give them some.
    return write_sgf(replace(record, doctor=Seat(), plague=Seat())).encode()
