"""`arena gateway`: the reference's two clients play each other on given set-ups, judged by our referee."""

import datetime
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from arena.entrants.kinds import TcpEntrant
from arena.events import Emit, Notice, ProgressReporter
from arena.execution.schedule import Fixture, Schedule, derived_seed
from arena.execution.types import ResolvedEntrants, RunOptions
from arena.execution.unstored import play_unstored
from arena.games.sgf_files import all_records, starting_position
from arena.results import Result
from players.agents.baselines import random_move
from records import write_sgf
from records.entrants import Entrant, EntrantKind
from records.files import atomic_write
from records.record import GameFlags, Seat
from referee import ArenaError, Game
from referee.types import Position

_DOCTOR, _PLAGUE = "the Doctor client", "the Plague client"


@dataclass(frozen=True)
class GatewayResult(Result):
    """How many games this run saved."""

    games: int


def run_gateway(
    load_dir: Path, save_dir: Path, batch: int, seed: int, ports: tuple[int, int], emit: Emit
) -> GatewayResult:
    due = _games_due(load_dir, save_dir, batch, seed, emit)
    if not due:
        emit(Notice("Every game has been played already."))
        return GatewayResult(0)
    save_dir.mkdir(parents=True, exist_ok=True)
    clients: ResolvedEntrants = {
        _DOCTOR: TcpEntrant(Entrant(_DOCTOR, EntrantKind.TCP, ports=[ports[0], 0])),
        _PLAGUE: TcpEntrant(Entrant(_PLAGUE, EntrantKind.TCP, ports=[0, ports[1]])),
    }
    saved = 0
    with ProgressReporter(emit, "gateway") as progress:
        for played in play_unstored(clients, Schedule(due), RunOptions(turn_time=None), emit):
            record = played.record(clients, "gateway", datetime.date.today().isoformat(), GameFlags.ORDINARY)
            # The clients have no names, so `arena import --doctor --plague` can give them some.
            atomic_write(due[played.fixture], write_sgf(replace(record, doctor=Seat(), plague=Seat())).encode())
            saved += 1
            progress.update(saved, len(due))
    if saved < len(due):
        raise ArenaError(f"only {saved} of {len(due)} games were played; the same call plays the rest")
    return GatewayResult(saved)


def _games_due(load_dir: Path, save_dir: Path, batch: int, seed: int, emit: Emit) -> dict[Fixture, Path]:
    due: dict[Fixture, Path] = {}
    counts: Counter[Path] = Counter()
    for found in all_records([load_dir], emit):
        name = found.path.relative_to(load_dir) if load_dir.is_dir() else Path(found.path.name)
        start = starting_position(found.record)
        for _ in range(batch):
            path = save_dir / f"{name}.{counts[name]}"
            game = Game(start.tiles, start.history)
            while game.turn == 0:  # The TCP protocol has no set-up.
                game.play(random_move(game, derived_seed(seed, name.name.encode(errors="replace"), counts[name]))[0])
            if not path.exists():
                due[Fixture(_DOCTOR, _PLAGUE, counts.total(), Position(game.tiles, game.history), seed)] = path
            counts[name] += 1
    return due
