"""The methods of `Arena` for looking into a network."""

from typing import TYPE_CHECKING, Annotated, Unpack

from arena import entrants, insight
from arena.api.games import GameMethods
from arena.base.execution_options import Device, Reporting
from arena.base.option_types import ChoiceOptions, Name, TrustOption, Whole
from arena.base.parameters import checked
from arena.games.options import EncodingOption, GameSource
from players.option import Option

if TYPE_CHECKING:
    from players.networks.network import Network


class _InspectOptions(EncodingOption, TrustOption, Reporting):
    """The options that `inspect` shares with other jobs."""


class _DiagnoseOptions(ChoiceOptions, TrustOption, Reporting):
    """The options that `diagnose` shares with other jobs."""


class InsightMethods(GameMethods):
    """The part of `Arena` for looking into a network."""

    @checked
    def network(self, name: Name, *, device: Device = "cpu", trust: bool = False) -> "Network":
        """A registered entrant's network, or `starter`'s, as it plays."""
        with self._calls.open("look up", trust=trust) as context:
            return insight.public_network(context.store, name, device)

    @checked
    def inspect(
        self,
        name: Name,
        game: Annotated[GameSource, Option(metavar="[NAME] ID|FILE")],
        *,
        ply: Annotated[
            Whole | None, Option("The position after this many actions.", if_absent="the start of the last turn")
        ] = None,
        beside: Name | None = None,
        **options: Unpack[_InspectOptions],
    ) -> "insight.Inspection":
        """A network's value, priors and search in one position of a game. `beside` adds a second network's."""
        record = self.show(game, encoding=options["encoding"])
        with self._calls.open("look up", options) as context:
            return insight.inspect_position(context, name, record, ply, beside)

    @checked
    def diagnose(self, *names: Name, **options: Unpack[_DiagnoseOptions]) -> "list[insight.Diagnosis]":
        """Measure networks on fixed positions, with no games, and say what is weakest in each."""
        choice = entrants.Choice.of(names, options)
        with self._calls.open("look up", options) as context:
            return insight.diagnose(context, choice.active(context.store) if choice else [])
