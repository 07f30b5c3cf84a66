"""The methods of `Arena` for other programs and machines."""

import os
from pathlib import Path
from typing import Annotated, Unpack

from arena import bench as benchmarks, entrants, external
from arena.api.calls import Methods
from arena.base import defaults
from arena.base.execution_options import ComputeOptions, Reporting
from arena.base.option_types import Count, ExistingPath, File, Folder, Force, Name, Positive, Seed, StrPath
from arena.base.parameters import checked
from arena.entrants.options import Ports
from arena.external.options import CheckOptions, JoinOptions
from players.option import Option
from records.files.writing import file_name


class ExternalMethods(Methods):
    """The part of `Arena` for other programs and machines."""

    @checked
    def check(
        self,
        name: Name,
        *,
        wait: Annotated[Positive, Option("How long it may take to say hello.", "SECONDS")] = 30.0,
        **options: Unpack[CheckOptions],
    ) -> "external.CheckResult":
        """Put an entrant through the protocol, and find what it gets wrong. No game is stored."""
        self._calls.check_names(name)
        with self._calls.open("create", options) as context:
            return external.check_entrant(context, name, wait)

    @checked
    def join(self, endpoint: str, model: StrPath, **options: Unpack[JoinOptions]) -> None:
        """Play with a checkpoint or a built-in in a tournament elsewhere, as a remote entrant, until it is over."""
        with self._calls.events(options) as emit:
            identity = external.identify(self.path, options, emit)
            external.join_tournament(endpoint, identity, os.fspath(model), options, emit)

    @checked
    def keys(
        self,
        name: Name,
        *,
        out: Annotated[File | None, Option("The file to write.", if_absent="NAME.key")] = None,
        force: Force = False,
    ) -> "entrants.KeyFile":
        """Write the key file that admits a remote entrant from another machine. It revokes any earlier one."""
        path = Path(out or f"{file_name(name)}.key")
        self._calls.check_outputs(force, path)
        with self._calls.open("write") as context:
            return entrants.issue_keys(context.store, name, path)

    @checked
    def gateway(
        self,
        *,
        load_dir: Annotated[ExistingPath, Option("The set-ups, as SGF files.", "DIR")],
        save_dir: Annotated[Folder, Option("Gets FILE.0, FILE.1 and so on for each.")],
        batch: Annotated[Count, Option("Games in all, if the clients then leave; otherwise games on each set-up.")] = 1,
        seed: Annotated[Seed, Option("For completing set-ups that stop early.")] = 0,
        ports: Annotated[Ports, Option("On loopback.", "DOCTOR PLAGUE")] = defaults.PORTS,
        **options: Unpack[Reporting],
    ) -> "external.GatewayResult":
        """Stand in for the reference engine's server, so that its two TCP clients play each other."""
        with self._calls.events(options) as emit:
            return external.run_gateway(Path(load_dir), Path(save_dir), batch, seed, ports, emit)

    @checked
    def bench(
        self,
        *rows: Name,
        quick: Annotated[bool, Option("A tenth of the work, for rougher figures.")] = False,
        **options: Unpack[ComputeOptions],
    ) -> "list[benchmarks.Figure]":
        """Measure this machine, in a temporary database. With no rows, all of the usual ones."""
        with self._calls.open("scratch", options) as context:
            return benchmarks.run_benchmarks(context, rows, 0.1 if quick else 1.0)
