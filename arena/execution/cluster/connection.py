"""The connection to a Dask scheduler, and the calls on it that must not block.

A frozen worker never answers, and Dask notices only after minutes. So whatever involves a worker runs on the client's
event loop, and is returned as a standard `Future` for the caller to poll.
"""

import asyncio
import json
import os
import secrets
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import dask
import distributed

from arena.base.errors import UsageError
from records.files.database_files import read_input
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import option

FROM_CONFIGURATION = "config"
"""The value of the `cluster` option that stands for `scheduler-address` in Dask's configuration."""
CONNECT_SECONDS, _REPLY_SECONDS = 10.0, 300.0
_TLS_KEYS = "ca-file, client.cert and client.key under distributed.comm.tls in Dask's configuration"

T = TypeVar("T")


class SchedulerConnection:
    """A Dask client. A `Client` that the user gave is borrowed, and stays open.

    Args:
        target: The `cluster` option: an address, a scheduler file, `FROM_CONFIGURATION`, a `Client` or a cluster.

    Raises:
        ArenaError: If the scheduler cannot be reached.
    """

    def __init__(self, target: object) -> None:
        self._is_borrowed = isinstance(target, distributed.Client)
        if getattr(target, "asynchronous", False):
            raise UsageError(f"{option('cluster')} cannot use an asynchronous client or cluster; give its address")
        self._client: Any = cast(Any, target) if self._is_borrowed else _connect(target)
        if self._client.status != "running":
            raise UsageError(f"the Dask client given as {option('cluster')} is closed")
        self.address: str = self._client.scheduler.address

    def close(self) -> None:
        if not self._is_borrowed:
            with suppress(Exception):  # The cluster may be gone, and then there is nothing to tidy.
                self._client.close(timeout=2)

    def on_scheduler(self, function: Callable[..., T], *arguments: object) -> T:
        """Call a function in the scheduler's process, and return its result.

        Raises:
            ArenaError: If the scheduler is gone.
        """

        async def call() -> Any:
            return await self._client.run_on_scheduler(function, *arguments)

        try:
            self._check_open()
            result: T = self._in_background(call()).result(_REPLY_SECONDS)
        except OSError:
            raise self._lost() from None
        return result

    def submit(self, key: str, function: Callable[..., object], *arguments: object, **restrictions: object) -> Any:
        """Submit a task, and return its Dask future. Calling the future's `release` cancels the task."""
        self._check_open()
        return self._client.submit(function, *arguments, key=key, pure=False, **restrictions)

    def upload(self, data: bytes, worker: str) -> Future[Any]:
        """Start sending data to the worker at this address. The result is a Dask future that tasks can depend on."""

        async def scatter() -> Any:
            key = new_key("weights")
            return (await self._client.scatter({key: data}, workers=[worker], direct=False))[key]

        return self._in_background(scatter())

    def download(self, finished: Any) -> Future[Any]:
        """Start fetching the result of a finished Dask future."""

        async def gather(key: str) -> Any:
            # `Client.gather` merges concurrent requests, so one frozen worker would hold up the results of others.
            reply = await self._client.scheduler.gather(keys=[key])
            if reply["status"] != "OK":
                raise ArenaError("its result could not be fetched")
            return reply["data"][key]

        return self._in_background(gather(finished.key))

    def _in_background(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)

    def _check_open(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> ArenaError:
        return ArenaError(f"lost the Dask scheduler at {self.address}; run the same command again to continue")


def new_key(kind: str) -> str:
    """Return a unique Dask key. Dask groups the keys of one kind under the prefix `arena-KIND`."""
    return f"arena-{kind}-0{secrets.token_hex(8)}"  # The prefix ends at the first word that is not all letters.


def _connect(target: object) -> Any:
    if isinstance(target, str | os.PathLike):
        target = address = _address_of(target)
    elif not isinstance(address := getattr(target, "scheduler_address", None), str):  # type: ignore[assignment]
        raise UsageError(
            f"{option('cluster')} takes an address, a scheduler file, or a Dask client or cluster, not {target!r:.60}"
        )
    is_encrypted = address.startswith(("tls://", "wss://"))
    try:
        return _new_client(target)
    except Exception as error:  # Dask raises many types, such as `TypeError` when TLS has no certificate.
        cause = one_line(error.__cause__ or error, 150)
        if is_encrypted and isinstance(error, TypeError | AssertionError):
            raise ArenaError(f"{address} needs TLS certificates; set {_TLS_KEYS}") from None
        advice = f"; check the address, and {_TLS_KEYS}" if is_encrypted else ""
        raise ArenaError(f"cannot reach a Dask scheduler at {address} ({cause}){advice}") from None


def _new_client(target: object) -> Any:
    """Create a Dask client, and close it at once if it fails to connect.

    Dask can leave a failed client for the garbage collector to close. That deadlocks if it happens while the next
    client is starting.
    """
    client = distributed.Client.__new__(distributed.Client)
    try:
        distributed.Client.__init__(client, target, timeout=CONNECT_SECONDS, set_as_default=False)
    except BaseException:
        with suppress(Exception):
            client.close(timeout=2)
        raise
    return client


def _address_of(target: str | os.PathLike[str]) -> str:
    """Return the Dask scheduler's address, given the value of the `cluster` option.

    The value is `FROM_CONFIGURATION`, an address, or the path of a scheduler file. A string counts as an address if it
    has a colon (before its port or after its protocol) and is not the name of an existing file.
    """
    if target == FROM_CONFIGURATION:
        if not (address := dask.config.get("scheduler-address", None)):
            raise UsageError("Dask's configuration has no scheduler-address; set it, or DASK_SCHEDULER_ADDRESS")
        return str(address)
    if isinstance(target, str) and ":" in target and not os.path.isfile(target):  # noqa: PTH113 - it never raises
        return target
    return _address_in_file(Path(target))


def _address_in_file(path: Path) -> str:
    """Read a scheduler file, waiting briefly for a scheduler that is still starting. Dask would wait for ever."""
    deadline = time.monotonic() + CONNECT_SECONDS
    while True:
        try:
            return str(json.loads(read_input(path))["address"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            if time.monotonic() > deadline:
                trouble = "is not a Dask scheduler file" if path.exists() else "does not exist"
                raise UsageError(
                    f"{path} {trouble}; give the file of `dask scheduler --scheduler-file`, or an address such as "
                    "tcp://HOST:8786"
                ) from None
            time.sleep(0.1)
