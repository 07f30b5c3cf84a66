"""The methods of `Arena` for registering, listing and retiring entrants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from arena import (
    defaults,
    entrants,
)
from arena.api.calls import Methods
from arena.arguments import (
    Class,
    ClassArguments,
    Names,
    StrPath,
    as_names,
    as_paths,
    checked,
)
from arena.errors import UsageError
from arena.events import Emit, Registered
from players.networks.options import OutputKeywords
from referee.runtime.wording import option

if TYPE_CHECKING:
    from torch import nn


class EntrantMethods(Methods):
    """The part of `Arena` for registering, listing and retiring entrants."""

    @checked()
    def register(
        self,
        model: StrPath | nn.Module | None = None,
        *,
        name: str | None = None,
        generation: int | None = None,
        sims: int = defaults.SIMS,
        precision: str = "fp32",
        gated: bool | None = None,
        trust: bool = False,
        key: str | None = None,
        class_: Class | None = None,
        class_args: ClassArguments | None = None,
        command: str | Sequence[str] | None = None,
        remote: bool = False,
        tcp: bool = False,
        ports: tuple[int, int] | None = None,
        **outputs: Unpack[OutputKeywords],
    ) -> entrants.Registration:
        """Make an entrant of a checkpoint or a live module; or of a `command`, a `remote` player or `tcp` clients."""
        options = entrants.RegisterOptions(
            name,
            generation,
            sims,
            precision,
            gated=gated,
            trust=trust,
            key=key,
            class_=entrants.network_class(class_, class_args),
            **outputs,
        )
        if [model is not None, command is not None, remote, tcp].count(True) != 1:
            others = f"{option('command')}, {option('remote', True)} and {option('tcp', True)}"
            raise UsageError(f"give a checkpoint, or one of {others}")
        if ports and not tcp:
            raise UsageError(f"{option('ports')} goes with {option('tcp', True)}")
        program = entrants.describe_program(options, command, tcp, ports) if model is None else None
        with self._calls.job("create") as (store, emit):
            if program:
                registration = entrants.register_program(store, *program)
            else:
                registration = entrants.register_one(store, model, options)
            emit(Registered(registration))
        return registration

    @checked()
    def register_all(
        self,
        *paths: StrPath,
        name: str | None = None,
        generation: int | None = None,
        sims: int = defaults.SIMS,
        precision: str = "fp32",
        gated: bool | None = None,
        trust: bool = False,
        key: str | None = None,
        class_: Class | None = None,
        class_args: ClassArguments | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
        **outputs: Unpack[OutputKeywords],
    ) -> list[entrants.Registration]:
        """Register every checkpoint in these files and folders. One that is refused gives a `Notice`, not an error."""
        options = entrants.RegisterOptions(
            name,
            generation,
            sims,
            precision,
            gated=gated,
            trust=trust,
            key=key,
            class_=entrants.network_class(class_, class_args),
            **outputs,
        )
        with self._calls.events(on_event, progress) as emit:
            files = entrants.find_checkpoints(as_paths(paths), options, emit)
        with self._calls.job("create", on_event, progress) as (store, emit):
            return entrants.register_each(store, files, options, emit)

    @checked()
    def players(self, *, builtins: bool = False, tag: Names = ()) -> list[entrants.PlayerInfo]:
        """The registered entrants. With `builtins`, also the built-ins and copies that have played."""
        if not self.path.exists():
            return []
        with self._calls.job("read") as (store, _):
            if not tag:
                return entrants.list_players(store, builtins)
            wanted = {entrant.name for entrant in entrants.tagged(store, as_names(tag))}
            return [player for player in entrants.list_players(store, True) if player.name in wanted]

    @checked()
    def retire(self, *names: str, undo: bool = False) -> list[entrants.PlayerInfo]:
        """Leave these entrants out of tournaments that name nobody, and return them. Their games stay."""
        with self._calls.job("write") as (store, _):
            entrants.set_retired(store, names, not undo)
            return [player for player in entrants.list_players(store) if player.name in names]
