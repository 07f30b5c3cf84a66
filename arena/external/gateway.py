"""`arena gateway`: the reference's two clients play each other on given set-ups, judged by our referee."""

import datetime
from dataclasses import dataclass, replace
from pathlib import Path

from arena.entrants.kinds import TcpEntrant
from arena.events import Emit, Event, Notice, ProgressReporter
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule, derived_seed
from arena.execution.types import PlayedFixture, ResolvedEntrants, RunOptions
from arena.games.sgf_files import all_records, start_of_record
from arena.results import Result
from players.agents.baselines import random_move
from records import write_sgf
from records.entrants import Entrant, EntrantKind
from records.files import atomic_write
from records.record import GameFlags, Seat
from referee import ArenaError, Game
from referee.runtime.clock import RunningClock
from referee.types import Position

_DOCTOR, _PLAGUE = "the Doctor client", "the Plague client"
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
    every_game = _plan_games(load_dir, save_dir, batch, seed, emit)
    due = {fixture: path for fixture, path in every_game.items() if not path.exists()}
    if not due:
        emit(Notice("Every game has been played already."))
        return GatewayResult(0)
    save_dir.mkdir(parents=True, exist_ok=True)
    clients: ResolvedEntrants = {
        _DOCTOR: TcpEntrant(Entrant(_DOCTOR, EntrantKind.TCP, ports=[ports[0], 0])),
        _PLAGUE: TcpEntrant(Entrant(_PLAGUE, EntrantKind.TCP, ports=[0, ports[1]])),
    }
    ensure_compiled(emit)
    saved, enough, clock = 0, max(1, batch - (len(every_game) - len(due))), RunningClock()
    needed_at = clock.now()
    with LocalExecutor(clients, RunOptions(turn_time=None)) as executor, ProgressReporter(emit, "gateway") as progress:
        for events in executor.play(Schedule(due)):
            for event in events:
                if isinstance(event, PlayedFixture):
                    atomic_write(due[event.fixture], _sgf_of(event, clients))
                    saved += 1
                    progress.update(saved, len(due))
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


def _plan_games(load_dir: Path, save_dir: Path, batch: int, seed: int, emit: Emit) -> dict[Fixture, Path]:
    """Every game with its file, in the order of play: each set-up once, then each again, and so on."""
    found, planned = all_records([load_dir], emit), {}
    for repeat in range(batch):
        for place, item in enumerate(found):
            name = Path(item.path.name) if item.path == load_dir else item.path.relative_to(load_dir)
            name = Path(*(part for part in name.parts if part != ".."))  # An archive may hold any path.
            start, number = start_of_record(item.record), item.index * batch + repeat
            game = Game(start.tiles, start.history)
            while game.turn == 0:  # The TCP protocol has no set-up.
                game.play(random_move(game, derived_seed(seed, name.name.encode(errors="replace"), number))[0])
            fixture = Fixture(_DOCTOR, _PLAGUE, place * batch + repeat, Position(game.tiles, game.history), seed)
            planned[fixture] = save_dir / f"{name}.{number}"
    return planned
