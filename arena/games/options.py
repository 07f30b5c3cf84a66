"""The options that choose stored games, and those for reading SGF."""

from typing import Annotated, Literal, TypedDict

from arena.base.execution_options import Reporting
from arena.base.option_types import Name, Names, NewName, PathKind, StrPath, as_names
from arena.entrants.options import NamesakeOptions
from players.option import Option
from records.db.games import Filter
from records.record import Record
from referee.types import Reason

GameSource = Annotated[StrPath | int | Record, PathKind(can_be_game_id=True)]
"""An SGF file, a stored game's id, or a record."""
Ending = Literal["connection", "colonies", "turn_limit", "resignation", "time", "illegal"]
Analyst = Annotated[Name, Option("Who judges the positions: expert, a network, alphabeta-N or mcts-N.")]
ANALYST = "expert"
GAMES_IN_A_TABLE = 50


class TournamentFilter(TypedDict, total=False):
    """Chooses games by their tournament."""

    tournament: Annotated[Names, Option("Only this tournament.")]


class GameFilters(TournamentFilter, total=False):
    """Chooses stored games. A game must meet every condition that is given."""

    player: Annotated[Names, Option("Only games of this entrant; give two for their meetings.")]
    doctor: Annotated[Name | None, Option("Only with this Doctor.")]
    plague: Annotated[Name | None, Option("Only with this Plague.")]
    winner: Annotated[Literal["doctor", "plague", "draw"] | None, Option("Only with this result.")]
    reason: Annotated[Ending | None, Option("Only games that ended so.")]
    won_by: Annotated[Name | None, Option("Only games that this entrant won.")]
    lost_by: Annotated[Name | None, Option("Only games that this entrant lost.")]


class EncodingOption(TypedDict, total=False):
    """For a job that reads SGF files."""

    encoding: Annotated[Name | None, Option("Read SGF in this encoding, whatever it declares.")]


class ImportOptions(EncodingOption, NamesakeOptions, Reporting, total=False):
    """The options of `import`."""

    doctor: Annotated[NewName | None, Option("Who played Doctor, where a record does not say.")]
    plague: Annotated[NewName | None, Option("Who played Plague, where a record does not say.")]
    tournament: Annotated[
        NewName | None, Option("Store them under this name.", if_absent="each record's EV, or `imported`")
    ]


def game_filter(options: GameFilters) -> Filter:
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
