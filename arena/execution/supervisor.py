"""The processes of one run: the referee, the player processes, and outside programs."""

import os
import secrets
import shutil
import tempfile
from pathlib import Path

from arena.execution.processes import ChildProcess, ProcessGroup
from arena.execution.types import ResolvedEntrants, RunOptions
from arena.execution.worker_pool import WorkerPool, WorkerSlot
from players.process import commands
from records.entrants import EntrantKind
from records.files import file_name
from referee import control
from referee.errors import ArenaError

_LONGEST_FOLDER = 70
"""An ipc path may have about 100 bytes."""
_LAUNCHERS = {EntrantKind.COMMAND: "players.process.launcher", EntrantKind.TCP: "players.gateway.process"}


def resolve_device(device: str, contenders: ResolvedEntrants) -> str:
    """`cpu` or `cuda`. Torch is slow to import, so it is asked only if the answer could be `cuda`."""
    has_networks = any(contender.weights for contender in contenders.values())
    if device == "cuda" or (device == "auto" and has_networks and shutil.which("nvidia-smi")):
        from players.networks import network

        return network.resolve_device(device).type
    return "cpu"


class Supervisor(ProcessGroup):
    def __init__(self, contenders: ResolvedEntrants, options: RunOptions) -> None:
        super().__init__()
        self.device = resolve_device(options.device, contenders)
        self.secrets = {name: c.entrant.secret or secrets.token_hex(16) for name, c in contenders.items()}
        self.workers: dict[ChildProcess, WorkerSlot] = {}
        self.programs: dict[ChildProcess, str] = {}
        self.listen = options.listen
        self._contenders, self._options = contenders, options
        self._folder = _socket_folder()
        self.endpoint = f"ipc://{self._folder}/bus"
        self.referee = self.start_referee()

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        shutil.rmtree(self._folder, ignore_errors=True)

    def start_referee(self) -> ChildProcess:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        options = self._options
        entrants = {n: control.Credentials(self.secrets[n], c.entrant.public_key) for n, c in self._contenders.items()}
        patience = max(options.stall_timeout, options.turn_time or 0)
        opening = control.Open(self.endpoint, entrants, self.listen, options.secret_key, patience, options.audit)
        self.referee = self.start("referee.server", opening)
        return self.referee

    def load(self, lanes: WorkerPool, lane: WorkerSlot, names: set[str]) -> None:
        """Have the lane's process, started if need be, host these entrants."""
        worker = next((child for child, its_lane in self.workers.items() if its_lane is lane), None)
        if worker is None:
            worker = self.start("players.process.worker", commands.Connect(self.endpoint, lane.client, self.device))
            self.workers[worker] = lane
        for name in lanes.to_unload(lane, names):
            worker.send(commands.Drop(name))
            del lane.seats[name]
        for name in sorted(names - lane.seats.keys()):
            contender = self._contenders[name]
            worker.send(
                commands.Host(contender.entrant, self.secrets[name], contender.weights, lanes.appetites[name].width)
            )
            lane.seats[name] = 0

    def launch(self, name: str) -> None:
        """Start this entrant's program, if it has one and that is not running."""
        entrant, logs = self._contenders[name].entrant, self._options.logs
        if entrant.kind in _LAUNCHERS and name not in self.programs.values():
            log = logs and logs / f"{file_name(name)}.log"
            launch = commands.Launch(self.endpoint, entrant, self.secrets[name])
            self.programs[self.start(_LAUNCHERS[entrant.kind], launch, log=log, one_thread=False)] = name

    def stop_program(self, name: str) -> ChildProcess | None:
        child = next((child for child, its_name in self.programs.items() if its_name == name), None)
        if child is not None:
            del self.programs[child]
            self.dismiss(child)
        return child

    def dismiss(self, child: ChildProcess) -> None:
        if child in self.children:
            self.end(child)


def _socket_folder() -> Path:
    usual = tempfile.gettempdir()
    try:
        return Path(
            tempfile.mkdtemp(prefix="arena-", dir=usual if len(os.fsencode(usual)) <= _LONGEST_FOLDER else "/tmp")
        )
    except OSError as error:
        raise ArenaError(f"cannot make a temporary folder for the referee's socket: {error.strerror}") from None
