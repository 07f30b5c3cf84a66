"""The methods of `Arena` for other programs and machines."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Unpack

from arena import (
    bench as benchmarks,
    defaults,
    entrants,
    external,
)
from arena.api.calls import Methods
from arena.arguments import (
    Class,
    ClassArguments,
    StrPath,
    checked,
    text,
)
from arena.events import Emit
from arena.execution.types import RunOptions
from records.files import file_name
from players.networks.options import OutputKeywords


class ExternalMethods(Methods):
    """The part of `Arena` for other programs and machines."""

    @checked(name=text)
    def check(
        self,
        name: str,
        *,
        turn_time: float = 10.0,
        wait: float = 30.0,
        listen: str | None = None,
        on_event: Emit | None = None,
    ) -> external.CheckResult:
        """Put an entrant through the protocol, and find what it gets wrong. No game is stored."""
        self._check_names(name)
        with self._calls.job("create", on_event) as (store, emit):
            return external.check_entrant(store, name, RunOptions(turn_time=turn_time, listen=listen), wait, emit)

    @checked()
    def join(
        self,
        endpoint: str,
        model: StrPath,
        *,
        name: str | None = None,
        key: StrPath | None = None,
        secret: str | None = None,
        client: str | None = None,
        capacity: int = 16,
        wait: float = 300.0,
        sims: int = defaults.SIMS,
        precision: str = "fp32",
        gated: bool | None = None,
        trust: bool = False,
        class_: Class | None = None,
        class_args: ClassArguments | None = None,
        device: str = "auto",
        on_event: Emit | None = None,
        **outputs: Unpack[OutputKeywords],
    ) -> None:
        """Play with a checkpoint or a built-in in a tournament elsewhere, as a remote entrant, until it is over."""
        secret = secret or os.environ.get("ARENA_SECRET")
        identity = external.identify(self.path, name, Path(key) if key else None, secret, client, capacity)
        options = entrants.RegisterOptions(
            None,
            None,
            sims,
            precision,
            gated=gated,
            trust=trust,
            class_=entrants.network_class(class_, class_args),
            **outputs,
        )
        with self._calls.events(on_event) as emit:
            external.join_tournament(endpoint, identity, os.fspath(model), options, device, wait, emit)

    @checked(name=text)
    def keys(self, name: str, *, out: StrPath | None = None, force: bool = False) -> entrants.KeyFile:
        """Write the key file that admits a remote entrant from another machine. It revokes any earlier one."""
        path = Path(out or f"{file_name(name)}.key")
        self._calls.check_outputs(force, path)
        with self._calls.job("write") as (store, _):
            return entrants.issue_keys(store, name, path)

    @checked()
    def gateway(
        self,
        *,
        load_dir: StrPath,
        save_dir: StrPath,
        batch: int = 1,
        seed: int = 0,
        ports: tuple[int, int] = defaults.PORTS,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> external.GatewayResult:
        """Stand in for the reference engine's server, so that its two TCP clients play each other."""
        with self._calls.events(on_event, progress) as emit:
            return external.run_gateway(Path(load_dir), Path(save_dir), batch, seed, ports, emit)

    @checked()
    def bench(
        self,
        *rows: str,
        quick: bool = False,
        workers: int | None = None,
        device: str = "auto",
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> list[benchmarks.Figure]:
        """Measure this machine, in a temporary database. With no rows, all of the usual ones."""
        with self._calls.events(on_event, progress) as emit:
            return benchmarks.run_benchmarks(rows, 0.1 if quick else 1.0, RunOptions(workers, device), emit)
