"""A worker process's client for the inference server, the process that runs all networks on one GPU.

This module does not import torch, so workers stay small and start quickly.
"""

import weakref
from collections import deque
from collections.abc import Callable
from itertools import count

import msgspec
import numpy as np
import zmq

from players.agents.specs import NetworkSpec
from players.inference import messages
from players.inference.device import Device, DeviceEvaluation, DeviceNetwork
from players.networks.backends.outputs import OUTPUT_WIDTH
from referee.rules.state import STATE
from referee.server.wire import pack
from referee.support.errors import ArenaError

_REPLY_DECODER = msgspec.msgpack.Decoder(messages.Reply)


class InferenceClient(Device):
    """A connection to the inference server, which collects the batches of a worker's searches and sends them together.

    A client must be used from one thread. It waits for replies without a timeout, because the scheduler stops the
    workers if the server is lost.
    """

    def __init__(self, endpoint: str) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._socket.connect(endpoint)
        self._unsent: dict[int, list[DeviceEvaluation]] = {}
        self._sent: dict[int, list[DeviceEvaluation]] = {}
        self._numbers = count()
        self._released: deque[messages.Location] = deque()
        self._acquired: deque[messages.Location | messages.Refused] = deque()

    def close(self) -> None:
        self._socket.close()

    def load(self, spec: NetworkSpec) -> DeviceNetwork:
        self.flush()
        self._socket.send(pack(messages.Acquire(spec)))
        self.wait_until(lambda: bool(self._acquired))
        if isinstance(reply := self._acquired.popleft(), messages.Refused):
            raise ArenaError(reply.cause)
        network = DeviceNetwork(self, spec.layout, reply)
        weakref.finalize(network, self._released.append, reply)
        return network

    def enqueue(self, evaluation: DeviceEvaluation) -> None:
        """Queue a batch, to be sent by the next `flush`."""
        self._unsent.setdefault(evaluation.network.location.stack, []).append(evaluation)

    def flush(self) -> None:
        """Send the queued batches, and tell the server which networks this worker has finished with.

        Batches for networks that can share a forward pass are merged into one request. A network is released once its
        proxy has been garbage-collected.
        """
        for stack, evaluations in self._unsent.items():
            request, rows = list[DeviceEvaluation](), 0
            for evaluation in evaluations:
                if rows + len(evaluation.states) > messages.MAX_REQUEST_ROWS:
                    self._send(stack, request)
                    request, rows = [], 0
                request.append(evaluation)
                rows += len(evaluation.states)
            self._send(stack, request)
        self._unsent.clear()
        while self._released:
            self._socket.send(pack(messages.Release(self._released.popleft())))

    def receive(self, timeout_ms: int | None) -> None:
        """Wait for a reply, then process all replies that have arrived.

        Args:
            timeout_ms: The longest wait for the first reply, in milliseconds, or None to wait indefinitely.
        """
        while self._socket.poll(timeout_ms):
            timeout_ms = 0
            reply = _REPLY_DECODER.decode(self._socket.recv())
            if not isinstance(reply, messages.Evaluated):
                self._acquired.append(reply)
                continue
            rows = np.frombuffer(bytearray(self._socket.recv()), np.float32).reshape(-1, OUTPUT_WIDTH)
            for evaluation in self._sent.pop(reply.number):
                size = len(evaluation.states)
                evaluation.rows, rows = rows[:size], rows[size:]
                evaluation.device_seconds = size * reply.seconds_per_row

    def wait_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            self.flush()
            self.receive(timeout_ms=None)

    def _send(self, stack: int, evaluations: list[DeviceEvaluation]) -> None:
        # All networks in a stack share one encoding, so their positions are encoded together. Joining bytes is much
        # faster than concatenating structured arrays.
        states = np.frombuffer(bytearray().join(each.states.tobytes() for each in evaluations), STATE)
        inputs = evaluations[0].network.input_rows(states)
        slots, counts = [each.network.location.slot for each in evaluations], [len(each.states) for each in evaluations]
        self._sent[number := next(self._numbers)] = evaluations
        self._socket.send(pack(messages.Evaluate(number, stack, slots, counts, inputs.dtype.char)), zmq.SNDMORE)
        self._socket.send(inputs.data)
