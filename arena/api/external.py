"""The methods of `Arena` for outside programs, remote players and benchmarks."""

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
    """The part of `Arena` for outside programs, remote players and benchmarks."""

    @checked
    def check(
        self,
        name: Name,
        *,
        wait: Annotated[Positive, Option("Seconds to wait for the entrant's `hello` message.", "SECONDS")] = 30.0,
        **options: Unpack[CheckOptions],
    ) -> "external.CheckResult":
        """Test whether an entrant follows the referee's protocol, by playing a few games that are not stored.

        Args:
            name: The entrant to test, usually an outside program or a remote player.
            **options: See `CheckOptions`. The main ones are `turn_time` and `listen`.

        Returns:
            A `CheckResult` with the findings and the number of failed checks. A failed check does not raise.

        Raises:
            UsageError: If the entrant is unknown.
            ArenaError: If the entrant runs stored code that you have not trusted.
        """
        self._calls.check_names(name)
        with self._calls.open("create", options) as context:
            return external.check_entrant(context, name, wait)

    @checked
    def join(self, endpoint: str, model: StrPath, **options: Unpack[JoinOptions]) -> None:
        """Play as a remote entrant in a tournament that another process hosts. Block until the tournament is over.

        Args:
            endpoint: The ZeroMQ address of the tournament's referee, such as `tcp://127.0.0.1:6240`.
            model: The path of a checkpoint to play with, or the name of a built-in player such as `mcts-100`.
            **options: See `JoinOptions`. The main ones are `name`, `key`, `secret` and `sims`.

        Raises:
            ArenaError: If the model cannot be loaded, or the referee refuses the entrant or does not answer in time.
        """
        with self._calls.events(options) as emit:
            identity = external.identify(self.path, options, emit)
            external.join_tournament(endpoint, identity, os.fspath(model), options, emit)

    @checked
    def keys(
        self,
        name: Name,
        *,
        out: Annotated[File | None, Option("Key file to write.", if_absent="NAME.key")] = None,
        force: Force = False,
    ) -> "entrants.KeyFile":
        """Write the key file with which a remote entrant connects from another machine, revoking any earlier key.

        The file is `out`, by default `NAME.key`.

        Args:
            name: A registered remote entrant.

        Returns:
            A `KeyFile` with the file's path.

        Raises:
            UsageError: If `name` is not a remote entrant.
            ArenaError: If the file exists and `force` is not set.
        """
        path = Path(out or f"{file_name(name)}.key")
        self._calls.check_outputs(force, path)
        with self._calls.open("write") as context:
            return entrants.issue_keys(context.store, name, path)

    @checked
    def gateway(
        self,
        *,
        load_dir: Annotated[ExistingPath, Option("Folder of SGF files with the set-ups to play.", "DIR")],
        save_dir: Annotated[
            Folder, Option("Folder to save the games in. Those on set-up FILE are named FILE.0, FILE.1 and so on.")
        ],
        batch: Annotated[
            Count,
            Option(
                "Number of games on each set-up. The gateway also stops if both clients disconnect after this many"
                " games in total."
            ),
        ] = 1,
        seed: Annotated[Seed, Option("Random seed for completing set-ups that lack some of their actions.")] = 0,
        ports: Annotated[
            Ports, Option("The loopback ports on which the two clients connect.", "DOCTOR PLAGUE")
        ] = defaults.PORTS,
        **options: Unpack[Reporting],
    ) -> "external.GatewayResult":
        """Act as the server for the two TCP clients of PathogenEngine, the reference engine, so that they can play.

        The clients play `batch` games on each set-up in `load_dir`. The games are saved as SGF files in `save_dir`, not
        in the database, and games that are already saved there are skipped.

        Args:
            **options: See `Reporting`: `on_event` and `progress`.

        Returns:
            A `GatewayResult` with the number of games that this call saved.

        Raises:
            ArenaError: If the set-ups cannot be read or the games cannot be saved.
        """
        with self._calls.events(options) as emit:
            return external.run_gateway(Path(load_dir), Path(save_dir), batch, seed, ports, emit)

    @checked
    def bench(
        self,
        *rows: Name,
        quick: Annotated[bool, Option("Do a tenth of the work, which gives less precise results.")] = False,
        **options: Unpack[ComputeOptions],
    ) -> "list[benchmarks.Figure]":
        """Run performance benchmarks on this machine, using a temporary database. `quick` does a tenth of the work.

        Args:
            *rows: The names of the benchmarks, which `arena bench --list` shows. With none, the default set runs.
            **options: See `ComputeOptions`. The main ones are `workers` and `device`.

        Returns:
            A `Figure` for each measurement.

        Raises:
            UsageError: If a benchmark's name is unknown.
            ArenaError: If a benchmark fails.
        """
        with self._calls.open("scratch", options) as context:
            return benchmarks.run_benchmarks(context, rows, 0.1 if quick else 1.0)
