"""Option declarations for filtering stored games, reading SGF files and importing them."""

from typing import Annotated, Literal, TypedDict

from arena.base.execution_options import Reporting
from arena.base.option_types import Name, Names, NewName, PathKind, StrPath, as_names
from arena.entrants.options import NamesakeOptions
from players.option import Option
from records.db.games import Filter
from records.record import Record
from referee.types import Reason

GameSource = Annotated[StrPath | int | Record, PathKind(can_be_game_id=True)]
"""A game, given as an SGF file's path, a stored game's id or a `Record`."""
Ending = Literal["connection", "colonies", "turn_limit", "resignation", "time", "illegal"]
Analyst = Annotated[Name, Option("The entrant that evaluates the positions: expert, a network, alphabeta-N or mcts-N.")]
ANALYST = "expert"
GAMES_IN_A_TABLE = 50


class TournamentFilter(TypedDict, total=False):
    """The option that selects stored games by tournament."""

    tournament: Annotated[Names, Option("Only games of this tournament.")]


class GameFilters(TournamentFilter, total=False):
    """The options that select stored games. A game must meet every condition that is given."""

    player: Annotated[Names, Option("Only games of this entrant. Give two names for the games between them.")]
    doctor: Annotated[Name | None, Option("Only games in which this entrant played Doctor.")]
    plague: Annotated[Name | None, Option("Only games in which this entrant played Plague.")]
    winner: Annotated[Literal["doctor", "plague", "draw"] | None, Option("Only games with this result.")]
    reason: Annotated[Ending | None, Option("Only games that ended for this reason.")]
    won_by: Annotated[Name | None, Option("Only games that this entrant won.")]
    lost_by: Annotated[Name | None, Option("Only games that this entrant lost.")]


class EncodingOption(TypedDict, total=False):
    """The text-encoding option of commands that read SGF files."""

    encoding: Annotated[Name | None, Option("Read SGF files in this text encoding, ignoring the one they declare.")]


class ImportOptions(EncodingOption, NamesakeOptions, Reporting, total=False):
    """The options of `arena import`."""

    doctor: Annotated[NewName | None, Option("The Doctor player's name, for records that have none.")]
    plague: Annotated[NewName | None, Option("The Plague player's name, for records that have none.")]
    tournament: Annotated[
        NewName | None,
        Option("Store the games under this tournament name.", if_absent="each record's event (EV), or `imported`"),
    ]


def game_filter(options: GameFilters) -> Filter:
    """Convert the user's filter options to a database filter."""
    return Filter(
        tournaments=as_names(options["tournament"]),
        players=as_names(options["player"]),
        doctor=options["doctor"],
        plague=options["plague"],
        winner=options["winner"],
        reason=Reason(options["reason"]) if options["reason"] else None,
        won_by=options["won_by"],
        lost_by=options["lost_by"],
    )
