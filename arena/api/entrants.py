"""The methods of `Arena` for registering, listing and retiring entrants."""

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
        command: Annotated[
            str | list[str] | None, Option("Instead of a checkpoint: a program that the arena starts, without a shell.")
        ] = None,
        remote: Annotated[bool, Option("Instead of a checkpoint: a player that joins by itself.")] = False,
        tcp: Annotated[bool, Option("Instead of a checkpoint: two clients of the reference's TCP protocol.")] = False,
        ports: Annotated[Ports | None, Option("For --tcp.", "DOCTOR PLAGUE", if_absent="6241 3698")] = None,
        doctor: Annotated[
            Name | None, Option("Instead of a checkpoint: the entrant that plays for it as Doctor.")
        ] = None,
        plague: Annotated[Name | None, Option("With --doctor: the one that plays for it as Plague.")] = None,
        **options: Unpack[RegisterOptions],
    ) -> "entrants.Registration":
        """Make an entrant of a checkpoint or a live module; or of a `command`, a `remote` player or `tcp` clients.

        With `doctor` and `plague`, it is made of two entrants, each of which plays one side for it.
        """
        entrants.check_options(options)
        if (doctor is None) != (plague is None):
            raise UsageError(f"{option('doctor')} and {option('plague')} go together")
        if [model is not None, command is not None, remote, tcp, doctor is not None].count(True) != 1:
            others = f"{option('doctor')}, {option('command')}, {option('remote', True)} and {option('tcp', True)}"
            raise UsageError(f"give a checkpoint, or one of {others}")
        if ports and not tcp:
            raise UsageError(f"{option('ports')} goes with {option('tcp', True)}")
        program = entrants.describe_program(options, command, tcp, ports) if model is None and not doctor else None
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
        """Register every checkpoint in these files and folders. One that is refused gives a `Notice`, not an error."""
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
            bool, Option("Also list the built-ins and copies that have played, with their cost.")
        ] = False,
        **options: Unpack[ChoiceOptions],
    ) -> "list[entrants.PlayerInfo]":
        """The registered entrants. With `builtins`, also the built-ins and copies that have played."""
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
        undo: Annotated[bool, Option("Bring them back.")] = False,
        **options: Unpack[ChoiceOptions],
    ) -> "list[entrants.PlayerInfo]":
        """Leave these entrants out of tournaments that name nobody, and return them. Their games stay."""
        if not (choice := entrants.Choice.of(names, options)):
            raise UsageError(f"name an entrant, or give {option('run')} or {option('tag')}")
        with self._calls.open("write") as context:
            entrants.set_retired(context.store, chosen := choice.everyone(context.store), not undo)
            return [player for player in entrants.list_players(context.store) if player.name in chosen]
