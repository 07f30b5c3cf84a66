"""The inference server, which runs the networks of all worker processes on one GPU.

It answers the workers' requests on a ZeroMQ ROUTER socket.
"""

import time
import traceback
from functools import partial

import msgspec
import numpy as np
import torch
import zmq

from players.inference import messages, speed
from players.inference.batcher import Batcher, Job
from players.inference.loading import load_on_cpu
from players.inference.residency import ResidentNetworks
from players.networks.backends import devices
from players.networks.validation.trial_positions import varied_positions
from players.process.commands import Serve, ServerCommand, SpeedTrial
from referee.rules.state import Array
from referee.server.channel import HEARTBEAT_SECONDS, ParentChannel
from referee.server.control import InferenceStatistics, Pause, Warned
from referee.server.wire import pack
from referee.support.errors import ArenaError, DeviceError, one_line

_IO_THREADS = 4
"""The number of ZeroMQ I/O threads. Input rows arrive at up to a few GB/s, which is more than one thread can read."""
_IDLE_MS, _BUSY_SECONDS = 50, 2e-5
_SHARE_OF_FREE_MEMORY = 0.25
"""The fraction of free GPU memory used for weights. The rest is left for activations and for other programs."""
_TRIAL_POSITIONS_ON_DEVICE, _TRIAL_POSITIONS_ON_CPU = 512, 32
_REQUEST_DECODER = msgspec.msgpack.Decoder(messages.InferenceRequest)


class InferenceServer:
    """A server that evaluates the workers' positions with the networks on one device."""

    def __init__(self, channel: ParentChannel[ServerCommand], endpoint: str, networks: ResidentNetworks) -> None:
        self._channel, self._networks, self._batcher = channel, networks, Batcher()
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context(_IO_THREADS)
        self._socket = context.socket(zmq.ROUTER)
        self._socket.bind(endpoint)

    def run(self) -> None:
        """Serve until the process is ended."""
        batcher, reported_at = self._batcher, 0.0
        while True:
            if self._socket.poll(0 if batcher.is_busy else _IDLE_MS):
                while self._socket.poll(0):
                    self._receive()
            elif batcher.is_busy:
                time.sleep(_BUSY_SECONDS)
            batcher.poll()
            if time.monotonic() - reported_at > HEARTBEAT_SECONDS:
                reported_at = time.monotonic()
                loads = self._networks.loads
                self._channel.send(InferenceStatistics(batcher.passes, batcher.positions, loads, batcher.busy_seconds))
                self._channel.heartbeat()
                if not batcher.is_busy and not self._socket.poll(0):
                    self._sleep_if_paused()

    def _sleep_if_paused(self) -> None:
        """Sleep while the scheduler has paused this process between tournaments. After a long pause, exit to free the
        GPU.
        """
        commands = self._channel.commands()
        while commands and isinstance(pause := commands[-1], Pause):
            commands = [self._channel.wait(pause.seconds)]

    def _receive(self) -> None:
        worker, request = self._socket.recv(), _REQUEST_DECODER.decode(self._socket.recv())
        if isinstance(request, messages.Evaluate):
            inputs = np.frombuffer(self._socket.recv(copy=False).buffer, request.dtype)
            job = Job(np.repeat(request.slots, request.counts), inputs, partial(self._reply, worker, request.number))
            self._batcher.add(self._networks.runner(request.stack), job)
        elif isinstance(request, messages.Release):
            self._networks.release(request.location)
        else:
            self._socket.send_multipart([worker, pack(self._acquire(request))])

    def _acquire(self, request: messages.Acquire) -> messages.Location | messages.Refused:
        try:
            with self._channel.loading():
                return self._networks.acquire(request.network)
        except DeviceError:
            raise
        except ArenaError as error:
            traceback.print_exc()  # The scheduler keeps standard error in a log.
            return messages.Refused(one_line(error))

    def _reply(self, worker: bytes, number: int, outputs: Array, seconds_per_row: float) -> None:
        """Send a worker the output rows, float32 [N, 62], of its request with id `number`."""
        self._socket.send(worker, zmq.SNDMORE)
        self._socket.send(pack(messages.Evaluated(number, seconds_per_row)), zmq.SNDMORE)
        self._socket.send(outputs.data)


def serve(channel: ParentChannel[ServerCommand], settings: Serve) -> None:
    """Run the inference server on `settings.device` until the process is ended.

    Raises:
        DeviceError: If the device is out of memory, is busy, gives wrong outputs, or is slower than the CPU in the
            speed trial.
    """
    device, budget = torch.device(settings.device), 2**30
    with devices.exact_fp32(device), devices.reporting_device_errors(device):
        with channel.loading():
            if device.type == "cuda":
                torch.cuda.set_device(device)
                budget = int(_SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info()[0])
            networks = ResidentNetworks(device, settings.networks, budget, lambda text: channel.send(Warned(text)))
            if settings.trial:
                _check_faster_than_cpu(networks, settings.trial)
        InferenceServer(channel, settings.endpoint, networks).run()


def _check_faster_than_cpu(networks: ResidentNetworks, trial: SpeedTrial) -> None:
    """Benchmark the device against the CPU, for `--device auto`, and raise `DeviceError` if the device is slower.

    Both evaluate `trial.network`. The CPU's measured throughput is multiplied by the number of cores, `trial.cores`.
    """
    try:
        location = networks.acquire(trial.network)
    except DeviceError:
        raise
    except ArenaError:  # The network is at fault, not the device. The first worker to request it reports the error.
        return
    inputs = speed.sample_rows(trial.network.layout, _TRIAL_POSITIONS_ON_DEVICE)
    runner, slots = networks.runner(location.stack), np.full(len(inputs), location.slot)
    on_device = speed.positions_per_second(lambda: runner.start(slots, [inputs]).result(), len(inputs))
    networks.release(location)
    network, states = load_on_cpu(trial.network), varied_positions().states[:_TRIAL_POSITIONS_ON_CPU]
    on_cpu = trial.cores * speed.positions_per_second(lambda: network.evaluate_states(states), len(states))
    if on_cpu > on_device:
        raise DeviceError(
            f"{networks.device} is slower than the CPU for these networks: "
            f"it evaluates {on_device:,.0f} positions a second, and the CPU about {on_cpu:,.0f}"
        )
