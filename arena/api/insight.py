"""The methods of `Arena` for loading, inspecting and diagnosing networks."""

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


class InspectOptions(EncodingOption, TrustOption, Reporting):
    """The `**options` of `Arena.inspect`."""


class DiagnoseOptions(ChoiceOptions, TrustOption, Reporting):
    """The `**options` of `Arena.diagnose`."""


class InsightMethods(GameMethods):
    """The part of `Arena` for loading, inspecting and diagnosing networks."""

    @checked
    def network(self, name: Name, *, device: Device = "cpu", trust: bool = False) -> "Network":
        """Load an entrant's network, so that you can evaluate positions with it.

        Args:
            name: A registered network, or `starter`.
            device: The device to load it on, such as `cpu` or `cuda:0`.
            trust: Allow an exported model that you did not register yourself, which can run code.

        Returns:
            The `Network` that the entrant plays with.

        Raises:
            ArenaError: If the entrant is unknown, is not a network, or can run code that you have not trusted.
        """
        with self._calls.open("look up", trust=trust) as context:
            return insight.public_network(context.store, name, device)

    @checked
    def inspect(
        self,
        name: Name,
        game: Annotated[GameSource, Option(metavar="[NAME] ID|FILE")],
        *,
        ply: Annotated[
            Whole | None,
            Option(
                "Inspect the position after this many actions. The first nine actions are the set-up.",
                if_absent="the start of the last turn",
            ),
        ] = None,
        beside: Name | None = None,
        **options: Unpack[InspectOptions],
    ) -> "insight.Inspection":
        """Evaluate one position with a network, and report its value, its priors and the result of its search.

        `ply` chooses the position. The default is the start of the game's last turn.

        Args:
            name: The network to inspect.
            game: The game that holds the position, in any form that `show` accepts.
            beside: A second network to evaluate the same position with, for comparison.
            **options: See `InspectOptions`. The main ones are `encoding` and `trust`.

        Returns:
            An `Inspection`. If `beside` is given, the result's `beside` field holds the second network's `Inspection`.

        Raises:
            UsageError: If `ply` is past the end of the game, or within a set-up that the network cannot evaluate.
            ArenaError: If the game cannot be loaded, or the entrant is unknown or is not a network.
        """
        record = self.show(game, encoding=options["encoding"])
        with self._calls.open("look up", options) as context:
            return insight.inspect_position(context, name, record, ply, beside)

    @checked
    def diagnose(self, *names: Name, **options: Unpack[DiagnoseOptions]) -> "list[insight.Diagnosis]":
        """Measure each network's value head, policy head and search on fixed test positions.

        The result says which of the three is that network's weakest. No games are played.

        Args:
            *names: Network names or glob patterns.
            **options: See `DiagnoseOptions`. The main ones are `run` and `tag`, which select more networks.

        Returns:
            A `Diagnosis` for each network.

        Raises:
            UsageError: If no entrant is selected, or a name, run or tag is unknown.
            ArenaError: If an entrant is not a network.

        Example:
            >>> print(Arena().diagnose("gen5")[0].summary)
        """
        choice = entrants.Choice.of(names, options)
        with self._calls.open("look up", options) as context:
            return insight.diagnose(context, choice.active(context.store) if choice else [])
