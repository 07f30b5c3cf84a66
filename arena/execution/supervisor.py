"""The processes of one run: the referee, the workers, the inference servers, and the launchers of outside programs."""

import os
import secrets
import shutil
import tempfile
from pathlib import Path

from arena.base.execution_options import ExecutionSettings
from arena.execution.devices import DevicePlan
from arena.execution.processes import ChildProcess, ProcessGroup, last_line
from arena.execution.types import ResolvedEntrants
from arena.execution.worker_pool import WorkerSlot
from players.process import commands
from records.files.logs import CappedLog
from records.files.writing import file_name
from referee.server import control
from referee.support.errors import ArenaError

_MAX_FOLDER_BYTES = 70
"""An ipc path may have about 100 bytes."""
_LAUNCHER_EXIT_SECONDS = 2.0


class Supervisor(ProcessGroup):
    """Starts and stops a run's processes. `LocalExecutor` decides when."""

    def __init__(self, entrants: ResolvedEntrants, settings: ExecutionSettings) -> None:
        super().__init__()
        self.secrets = {name: (settings["secrets"] or {}).get(name) or secrets.token_hex(16) for name in entrants}
        self.workers: dict[ChildProcess, WorkerSlot] = {}
        self.servers: dict[ChildProcess, str] = {}
        """The inference servers that are running, each with its device."""
        self.programs: dict[ChildProcess, str] = {}
        """The launchers that are running, each with its entrant."""
        self.listen = settings["listen"]
        self._entrants, self._settings = entrants, settings
        self._socket = _private_folder() / "bus"
        self.endpoint = f"ipc://{self._socket}"
        self.referee = self.start_referee()

    def __exit__(self, *error: object) -> None:
        try:
            for name in list(self.programs.values()):
                self.stop_program(name)
        finally:
            super().__exit__(*error)
            shutil.rmtree(self._socket.parent, ignore_errors=True)

    @property
    def own_processes(self) -> list[ChildProcess]:
        """The processes that send heartbeats: the referee, the inference servers and the workers."""
        return [self.referee, *self.servers, *self.workers]

    @property
    def has_lost_socket(self) -> bool:
        """Whether the referee's socket is gone, as when the temporary folder is cleaned.

        Nobody new can connect then.
        """
        return self.referee_is_ready and not self._socket.exists()

    def start_referee(self) -> ChildProcess:
        folder, settings = self._socket.parent, self._settings
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_uid != os.getuid():
            raise ArenaError(
                f"another user has taken {folder}, the folder of the referee's socket; start the run again"
            )
        known = {
            name: control.Credentials(self.secrets[name], e.entrant.public_key) for name, e in self._entrants.items()
        }
        silence_limit = max(settings["stall_timeout"], settings["turn_time"] or 0)
        opening = control.Open(
            self.endpoint, known, self.listen, settings["secret_key"], silence_limit, bool(settings["audit"])
        )
        self.referee, self.referee_is_ready = (
            self.start("referee.server.process", opening, log=self._own_log("referee")),
            False,
        )
        return self.referee

    def start_servers(self, plan: DevicePlan) -> None:
        """Start an inference server for each GPU of the plan."""
        module = self._settings["stand_in"] or "players.process.inference"
        for gpu in plan.gpus:
            serve = commands.Serve(self._server_endpoint(gpu), gpu, len(plan.networks), plan.trial)
            self.servers[self.start(module, serve, log=self._own_log("inference"))] = gpu

    def stop_workers_and_servers(self) -> None:
        for child in (*self.workers, *self.servers):
            self.stop(child)
        self.workers.clear()
        self.servers.clear()

    def load(self, slot: WorkerSlot, name: str, width: int) -> None:
        """Have the slot's worker, started if need be, host this entrant."""
        agent = self._entrants[name].agent
        assert agent is not None
        self._worker(slot).send(commands.Load(name, self.secrets[name], agent, width))

    def unload(self, slot: WorkerSlot, name: str) -> None:
        self._worker(slot).send(commands.Unload(name))

    def start_program(self, name: str) -> None:
        """Start this entrant's launcher, if it needs one and that is not running."""
        resolved = self._entrants[name]
        if resolved.launcher and name not in self.programs.values():
            (log := self._program_log(name)).begin_section()
            launch = commands.Launch(self.endpoint, resolved.entrant, self.secrets[name], str(log.path))
            self.programs[self.start(resolved.launcher, launch, log=log, one_thread=False)] = name

    def stop_program(self, name: str) -> None:
        for child in [child for child, its_name in self.programs.items() if its_name == name]:
            del self.programs[child]
            if child in self.children:
                # When its input closes, a launcher ends all its descendants, including those outside its group.
                child.stdin.close()
                self.end(child, _LAUNCHER_EXIT_SECONDS)

    def program_tail(self, name: str) -> str:
        """The last line that this entrant's program printed, ready to append to a message."""
        log = self._program_log(name)
        return last_line(log.tail(), log if self._settings["logs"] else None)

    def stop(self, child: ChildProcess) -> None:
        if child in self.children:
            self.end(child)

    def _worker(self, slot: WorkerSlot) -> ChildProcess:
        worker = next((child for child, its_slot in self.workers.items() if its_slot is slot), None)
        if worker is None:
            server = None if slot.device == "cpu" else self._server_endpoint(slot.device)
            connect = commands.Connect(self.endpoint, slot.client, server)
            worker = self.start("players.process.worker", connect, log=self._own_log("workers"))
            self.workers[worker] = slot
        return worker

    def _server_endpoint(self, device: str) -> str:
        return f"ipc://{self._socket.with_name(device.replace(':', '-'))}"

    def _own_log(self, name: str) -> CappedLog | None:
        """The log of one kind of our processes. It is in a subfolder, so that no entrant's log can have its name."""
        return CappedLog(self._settings["logs"] / "arena" / f"{name}.log") if self._settings["logs"] else None

    def _program_log(self, name: str) -> CappedLog:
        return CappedLog((self._settings["logs"] or self._socket.parent) / f"{file_name(name)}.log")


def _private_folder() -> Path:
    usual = tempfile.gettempdir()
    parent = usual if len(os.fsencode(usual)) <= _MAX_FOLDER_BYTES else "/tmp"
    try:
        return Path(tempfile.mkdtemp(prefix="arena-", dir=parent))
    except OSError as error:
        raise ArenaError(f"cannot make a temporary folder for the referee's socket: {error.strerror}") from None
