"""Telling an adaptive cluster how many more threads the work could use."""

from typing import Any

from arena.execution.cluster import remote
from arena.execution.cluster.connection import SchedulerConnection, new_key

MAX_DEMAND = 1000
"""The most extra threads to request from an autoscaling Dask cluster, beyond those in use."""


class Demand:
    """Asks an autoscaling (adaptive) Dask cluster for more threads, by queueing one placeholder task for each.

    Dask sizes such a cluster by the number and the expected length of its tasks, but real tasks are created only when a
    thread is free. A placeholder requires a resource that no worker has, so it never runs.
    """

    def __init__(self, connection: SchedulerConnection) -> None:
        self._connection = connection
        self._placeholders: list[Any] = []
        connection.on_scheduler(remote.expect_long_tasks, "arena-demand")

    def ask_for(self, threads: int) -> None:
        """Set the number of threads that are wanted beyond those that have a task."""
        # A scheduler with a `no-workers-timeout` fails the tasks that have waited for that long.
        waiting = self._placeholders = [future for future in self._placeholders if not future.done()]
        while len(waiting) > max(threads, 0):
            waiting.pop().release()
        while len(waiting) < min(threads, MAX_DEMAND):
            waiting.append(self._connection.submit(new_key("demand"), int, resources={"arena-demand": 1}))
