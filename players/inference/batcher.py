"""Dynamic batching: merging evaluation requests into forward passes, independently of sockets and game logic.

Requests are queued by *stack*: a group of networks with the same architecture, which can share a forward pass.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from players.inference.runners import ForwardPass, Runner
from players.inference.tiling import MAX_PASS_ROWS
from referee.rules.state import Array


@dataclass(frozen=True, slots=True)
class Job:
    """A request to evaluate N positions.

    Attributes:
        slots: Integers [N]. The stack slot of each position's network.
        inputs: Shape [N · row width], float32 or bytes. The input rows.
        reply: Called with the output rows [N, 62] and the device time per row, in seconds.
    """

    slots: Array
    inputs: Array
    reply: Callable[[Array, float], None]


@dataclass(slots=True)
class _Queue:
    """The request queue of one stack (a group of networks that share forward passes).

    It holds the evaluation requests that are waiting and the passes that are running, each with the oldest first.
    """

    waiting: deque[Job] = field(default_factory=deque)
    running: deque[tuple[ForwardPass, list[Job]]] = field(default_factory=deque)

    @property
    def should_launch(self) -> bool:
        """Whether to start a forward pass for this queue now.

        If none of the queue's passes is running, one starts at once. A second pass is queued behind a running one only
        if it would be at least as large. This splits the workers into two groups, one of which searches while the
        device evaluates the other's positions.
        """
        if not self.waiting or len(self.running) > 1:
            return False
        return not self.running or _rows(self.waiting) >= _rows(self.running[0][1])


class Batcher:
    """A dynamic batcher, which merges the evaluation requests for networks of one architecture into shared forward
    passes.

    Attributes:
        passes: The number of forward passes finished so far.
        positions: The number of positions in those passes, excluding padding.
        busy_seconds: The total device time of those passes. Passes of different stacks may overlap in time.
    """

    def __init__(self) -> None:
        self.passes = self.positions = 0
        self.busy_seconds = 0.0
        self._queues: dict[Runner, _Queue] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._queues)

    def add(self, runner: Runner, job: Job) -> None:
        self._queues.setdefault(runner, _Queue()).waiting.append(job)

    def poll(self) -> None:
        """Start any passes that are due, and reply to the jobs of finished passes, without waiting for the device."""
        for runner, queue in list(self._queues.items()):
            ended = []
            while queue.running and queue.running[0][0].is_done():
                ended.append(queue.running.popleft())
            if queue.should_launch:  # Launch before replying, so that the device is not left idle.
                self._launch(runner, queue)
            for forward_pass, jobs in ended:
                self._reply(forward_pass, jobs)
            if not queue.running and not queue.waiting:
                del self._queues[runner]

    def _launch(self, runner: Runner, queue: _Queue) -> None:
        jobs, rows = list[Job](), 0
        while queue.waiting and rows + len(queue.waiting[0].slots) <= MAX_PASS_ROWS:
            jobs.append(queue.waiting.popleft())
            rows += len(jobs[-1].slots)
        slots = np.concatenate([job.slots for job in jobs])
        queue.running.append((runner.start(slots, [job.inputs for job in jobs]), jobs))

    def _reply(self, forward_pass: ForwardPass, jobs: list[Job]) -> None:
        outputs, seconds = forward_pass.result()
        self.passes += 1
        self.positions += len(outputs)
        self.busy_seconds += seconds
        start = 0
        for job in jobs:
            job.reply(outputs[start : start + len(job.slots)], seconds / len(outputs))
            start += len(job.slots)


def _rows(jobs: deque[Job] | list[Job]) -> int:
    return sum(len(job.slots) for job in jobs)
