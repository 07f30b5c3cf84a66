"""The methods of `Arena` for registering, listing and retiring entrants.

An *entrant* is a named player that gets a rating, such as a checkpoint or an outside program.
"""

from typing import TYPE_CHECKING, Annotated, Unpack

from arena import entrants
from arena.api.calls import Methods
from arena.base.errors import UsageError
from arena.base.option_types import ChoiceOptions, Name, StrPath, as_paths
from arena.base.parameters import checked
from arena.entrants.options import Ports, RegisterOptions
from players.option import Option
from referee.support.suggestions import option

if TYPE_CHECKING:
    from torch import nn


class EntrantMethods(Methods):
    """The part of `Arena` for registering, listing and retiring entrants."""

    @checked
    def register(
        self,
        model: "StrPath | nn.Module | None" = None,
        *,
        remote: Annotated[bool, Option("Register a remote player, which connects to the arena by itself.")] = False,
        tcp: Annotated[
            bool, Option("Register PathogenEngine's two TCP clients, one per side, as one entrant.")
        ] = False,
        ports: Annotated[
            Ports | None,
            Option("The ports on which the --tcp clients connect.", "DOCTOR PLAGUE", if_absent="6241 3698"),
        ] = None,
        doctor: Annotated[
            Name | None,
            Option("Register a combination of two entrants: this one plays Doctor, and --plague plays Plague."),
        ] = None,
        plague: Annotated[
            Name | None, Option("The entrant that plays Plague in the combination with --doctor.")
        ] = None,
        **options: Unpack[RegisterOptions],
    ) -> "entrants.Registration":
        """Register one entrant: a named player that can play games and be rated.

        Give exactly one of `model`, `command` (an outside program), `remote` (a player that connects by itself), `tcp`
        (the reference engine's TCP clients), or `doctor` with `plague` (two entrants that play one side each). A
        network's weights are copied into the database's folder. A `model` together with a `command` that has `{path}`
        is played by that program, and may be a file or folder of any framework.

        Args:
            model: The path of a checkpoint file, or a live `torch.nn.Module`.
            **options: See `RegisterOptions`. The main ones are `name`, `generation`, `run`, `sims`, and `class_` for a
                custom network.

        Returns:
            A `Registration`. Its `added` is False if the entrant was already registered.

        Raises:
            UsageError: If the arguments do not describe exactly one entrant, or an option is invalid.
            ArenaError: If the checkpoint cannot be read or is not a playable network.

        Example:
            >>> Arena().register("model.pt", name="gen1", generation=1).name
            'gen1'
        """
        entrants.check_options(options, has_checkpoints=model is not None)
        if (doctor is None) != (plague is None):
            raise UsageError(f"{option('doctor')} and {option('plague')} go together")
        if [model is not None or options["command"] is not None, remote, tcp, doctor is not None].count(True) != 1:
            others = f"{option('doctor')}, {option('command')}, {option('remote', True)} and {option('tcp', True)}"
            raise UsageError(f"give a checkpoint, or one of {others}")
        if ports and not tcp:
            raise UsageError(f"{option('ports')} requires {option('tcp', True)}")
        program = entrants.describe_program(options, tcp, ports) if model is None and not doctor else None
        with self._calls.open("create", options) as context:
            if program:
                registration = entrants.register_program(context.store, *program, options)
            elif doctor and plague:
                registration = entrants.register_sides(context.store, doctor, plague, options)
            else:
                registration = entrants.register_one(context.store, model, options)
            context.emit(entrants.Registered(registration))
        return registration

    @checked
    def register_all(self, *paths: StrPath, **options: Unpack[RegisterOptions]) -> "list[entrants.Registration]":
        """Register every checkpoint in the given files and folders.

        A checkpoint that cannot be registered is skipped, and reported as a `Notice` event at the level
        `logging.ERROR`.

        Args:
            *paths: Checkpoint files, and folders to search for them.
            **options: See `RegisterOptions`. The main ones are `pattern`, `last_step`, `sims` and `class_`. With
                `command`, such as `"python bot.py {path}"`, each checkpoint is played by that program.

        Returns:
            A `Registration` for each checkpoint that was accepted.

        Raises:
            UsageError: If an option is invalid.
            ArenaError: If the database cannot be written.

        Example:
            >>> registrations = Arena().register_all("checkpoints/", last_step=True)
        """
        entrants.check_options(options)
        with self._calls.events(options) as emit:
            files = entrants.find_checkpoints(as_paths(paths), options, emit)
        with self._calls.open("create", options) as context:
            return entrants.register_each(context, files, options)

    @checked
    def players(
        self,
        *names: Name,
        builtins: Annotated[
            bool, Option("Also list the built-in players and copies (such as NAME~2) that have played, with CPU times.")
        ] = False,
        **options: Unpack[ChoiceOptions],
    ) -> "list[entrants.PlayerInfo]":
        """List the registered entrants.

        With `builtins`, also list the built-in players that have played, and copies such as `NAME~2`.

        Args:
            *names: Entrant names or glob patterns. By default all entrants are listed.
            **options: See `ChoiceOptions`: `run` and `tag` select entrants.

        Returns:
            A `PlayerInfo` for each entrant. The list is empty if the database does not exist.

        Raises:
            UsageError: If a pattern, run or tag matches nothing.
        """
        if not self.path.exists():
            return []
        with self._calls.open("read") as context:
            if not (choice := entrants.Choice.of(names, options)):
                return entrants.list_players(context.store, builtins)
            wanted = set(choice.everyone(context.store))
            return [player for player in entrants.list_players(context.store, True) if player.name in wanted]

    @checked
    def retire(
        self,
        *names: Name,
        undo: Annotated[bool, Option("Make the retired entrants active again.")] = False,
        **options: Unpack[ChoiceOptions],
    ) -> "list[entrants.PlayerInfo]":
        """Retire entrants, or with `undo` make them active again.

        A retired entrant keeps its games and its rating, and plays again only if you name it.

        Args:
            *names: Entrant names or glob patterns.
            **options: See `ChoiceOptions`: `run` and `tag` select more entrants.

        Returns:
            The updated `PlayerInfo` of each selected entrant.

        Raises:
            UsageError: If no entrant is selected, or a name, run or tag is unknown.
        """
        if not (choice := entrants.Choice.of(names, options)):
            raise UsageError(f"name an entrant, or give {option('run')} or {option('tag')}")
        with self._calls.open("write") as context:
            entrants.set_retired(context.store, chosen := choice.everyone(context.store), not undo)
            return [player for player in entrants.list_players(context.store) if player.name in chosen]
