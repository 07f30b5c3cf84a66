"""The process pool: the referee, the workers and any GPU inference servers, kept alive from one `Arena` call to the
next.

A call starts with `ProcessPool.admit`, which tells the processes who plays, and ends with `ProcessPool.pause`. A paused
process uses no CPU, and exits by itself if no further call comes for a long time.
"""

import os
import secrets
import shutil
import tempfile
import time
from pathlib import Path

from arena.base.events import Emit
from arena.base.execution_options import ExecutionSettings
from arena.execution.devices import DeviceChooser, DevicePlan
from arena.execution.processes import ChildProcess, Exited, ProcessGroup
from arena.execution.types import ResolvedEntrants
from arena.execution.worker_slots import WorkerSlot, WorkerSlots
from players.process import commands
from records.files.logs import CappedLog
from referee.server import control
from referee.support.errors import ArenaError

IDLE_SECONDS, IDLE_SECONDS_ON_GPU = 900.0, 60.0
"""How long a paused pool waits for another call before its processes exit. GPU memory is given back sooner."""
_MAX_FOLDER_BYTES = 70
"""The longest temporary folder to put sockets in, since an ipc path is limited to about 100 bytes."""
_ADMISSION_SECONDS, _EXIT_SECONDS = 2.0, 3.0


class ProcessPool(ProcessGroup):
    """Starts and stops the processes that play games. `LocalExecutor` decides when one has to be restarted.

    Attributes:
        folder: A private temporary folder, which holds the sockets.
        endpoint: The referee's ipc endpoint.
        listen: The referee's TCP endpoint, if the current call has remote players.
        secrets: The secret that each admitted entrant must send in its `hello`, by name.
        slots: Which entrants and games each worker holds.
        devices: Where networks are evaluated.
        workers: The running workers, each with its slot. A worker is started when it gets its first game.
        servers: The running inference servers, each with its device.
    """

    referee: ChildProcess

    def __init__(self) -> None:
        super().__init__()
        self.folder = _private_folder()
        self.endpoint = f"ipc://{self.folder / 'bus'}"
        self.listen: str | None = None
        self.secrets: dict[str, str] = {}
        self.slots = WorkerSlots()
        self.devices = DevicePlan([])
        self.workers: dict[ChildProcess, WorkerSlot] = {}
        self.servers: dict[ChildProcess, str] = {}
        self.referee_is_ready = False
        self._device_chooser = DeviceChooser()
        self._entrants: ResolvedEntrants = {}
        self._expires_at = 0.0

    def close(self) -> None:
        super().close()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def own_processes(self) -> list[ChildProcess]:
        """The processes that send heartbeats: the referee, the inference servers and the workers."""
        return [self.referee, *self.servers, *self.workers]

    @property
    def has_lost_socket(self) -> bool:
        """Whether the referee's socket was deleted, as by a cleaner of /tmp, so that no new client can connect."""
        return self.referee_is_ready and not (self.folder / "bus").exists()

    # Between calls

    def admit(self, entrants: ResolvedEntrants, settings: ExecutionSettings, emit: Emit) -> None:
        """Prepare the pool for a call in which these entrants play, and drop all others.

        An entrant that a worker hosted in the previous call stays loaded, provided that its agent is unchanged.

        Raises:
            ArenaError: If the requested device cannot be used.
        """
        devices = self._device_chooser.plan(entrants, settings, emit)
        staying = {
            name: self.secrets[name]
            for name, before in self._entrants.items()
            if before.agent and name in entrants and entrants[name].agent == before.agent
        }
        known = {**staying, **(settings["secrets"] or {})}
        self.secrets = {name: known.get(name) or secrets.token_hex(16) for name in entrants}
        self._entrants, self._settings, self.listen = entrants, settings, settings["listen"]
        # A referee binds its TCP endpoint only at start-up.
        if self.listen or not self.referee_is_ready or not self._admit_to_running_referee():
            self.restart_referee()
        leaving = self.slots.admit(entrants)
        if devices != self.devices:
            self.restart_workers(devices)
        for worker, slot in self.workers.items():
            worker.send(commands.Resume(leaving[slot]))
        for server in self.servers:
            server.send(commands.Resume([]))
        for child in self.own_processes:
            child.restart_watchdog()
            child.log = self._log(
                "workers" if child in self.workers else "inference" if child in self.servers else "referee"
            )

    def pause(self) -> None:
        """End a call. No game may be in progress."""
        seconds = IDLE_SECONDS_ON_GPU if self.servers else IDLE_SECONDS
        self._expires_at = time.monotonic() + 0.9 * seconds  # Never start a call just as the processes exit.
        for child in self.own_processes:
            child.send(control.Close() if child is self.referee and self.listen else control.Pause(seconds))
            child.flush()
        if self.listen and self.referee in self.children:
            # The referee exits by itself, so that each remote player still gets the reply that says `done`.
            self.end(self.referee, grace=_EXIT_SECONDS)
            self.referee_is_ready = False

    def is_reusable(self) -> bool:
        """Return whether this paused pool can take another call. Events left from the last call are discarded."""
        if time.monotonic() > self._expires_at or not self.folder.exists():
            return False
        return not any(isinstance(event, Exited | control.Failed) for _, event in self.poll(0))

    # The referee

    def restart_referee(self) -> None:
        """Start a referee in place of the current one, if there is one.

        Raises:
            ArenaError: If the sockets' folder was deleted, and another user has created one with its name.
        """
        if hasattr(self, "referee"):
            self.stop(self.referee)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.folder.stat().st_uid != os.getuid():
            raise ArenaError(f"another user now owns {self.folder}, the folder of the referee's socket; try again")
        opening = control.Open(self.endpoint, self.admission(), self.listen, self._settings["secret_key"])
        self.referee = self.start("referee.server.process", opening, log=self._log("referee"))
        self.referee_is_ready = False

    def admission(self) -> control.Admit:
        """Return the command that tells the referee who may play in the current call."""
        settings = self._settings
        credentials = {
            name: control.Credentials(self.secrets[name], resolved.entrant.public_key)
            for name, resolved in self._entrants.items()
        }
        silence_limit = max(settings["stall_timeout"], settings["turn_time"] or 0)
        return control.Admit(credentials, silence_limit, bool(settings["audit"]))

    def _admit_to_running_referee(self) -> bool:
        """Tell the running referee who may play in this call, and return whether it confirmed that in time.

        Until the referee has confirmed, it would refuse the `hello` message with which those entrants' clients log in.
        """
        self.referee.send(self.admission())
        deadline = time.monotonic() + _ADMISSION_SECONDS
        while self.referee in self.children and time.monotonic() < deadline:
            self.referee.flush()
            if any(isinstance(event, control.Admitted) for event in self.referee.wait_for_events(0.05)):
                return True
        return False

    # Workers and inference servers

    def restart_workers(self, devices: DevicePlan | None = None) -> None:
        """Replace all workers and inference servers, optionally on other devices. No game may be in progress."""
        self.devices = devices = devices or self.devices
        for child in (*self.workers, *self.servers):
            self.stop(child)
        self.workers.clear()
        self.servers.clear()
        self.slots.reset(devices.workers)
        module = self._settings["stand_in"] or "players.process.inference"
        for gpu in devices.gpus:
            serve = commands.Serve(self._server_endpoint(gpu), gpu, len(devices.networks), devices.trial)
            self.servers[self.start(module, serve, log=self._log("inference"))] = gpu

    def fall_back_to_cpu(self) -> None:
        """Replace the workers with ones on the CPU. Later calls with networks of this size do not retry the GPU."""
        self.restart_workers(self._device_chooser.fall_back(self._settings))

    def load(self, slot: WorkerSlot, name: str) -> None:
        """Tell the slot's worker to host an entrant, starting the worker if necessary."""
        agent = self._entrants[name].agent
        assert agent is not None
        self._worker(slot).send(commands.Load(name, self.secrets[name], agent, self.slots.estimates[name].width))

    def unload(self, slot: WorkerSlot, name: str) -> None:
        self._worker(slot).send(commands.Unload(name))

    def _worker(self, slot: WorkerSlot) -> ChildProcess:
        worker = next((child for child, its_slot in self.workers.items() if its_slot is slot), None)
        if worker is None:
            server = None if slot.device == "cpu" else self._server_endpoint(slot.device)
            connect = commands.Connect(self.endpoint, slot.client, server)
            worker = self.start("players.process.worker", connect, log=self._log("workers"))
            self.workers[worker] = slot
        return worker

    def _server_endpoint(self, device: str) -> str:
        return f"ipc://{self.folder / device.replace(':', '-')}"

    def _log(self, kind: str) -> CappedLog | None:
        """Return the log for one kind of process. It is in a subfolder, so that it cannot clash with an entrant's."""
        return CappedLog(self._settings["logs"] / "arena" / f"{kind}.log") if self._settings["logs"] else None


def _private_folder() -> Path:
    usual = tempfile.gettempdir()
    parent = usual if len(os.fsencode(usual)) <= _MAX_FOLDER_BYTES else "/tmp"
    try:
        return Path(tempfile.mkdtemp(prefix="arena-", dir=parent))
    except OSError as error:
        raise ArenaError(f"cannot make a temporary folder for the referee's socket: {error.strerror}") from None
