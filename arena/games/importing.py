"""Import of SGF records into the database, skipping games that are already stored."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Notice
from arena.base.results import Result
from arena.base.text import plural
from arena.entrants.matching import NameChoices
from arena.games.imported_players import ImportedPlayers, clean_name
from arena.games.options import ImportOptions
from arena.games.sgf_files import FoundRecord, records_under
from records.db import entrants, game_writer, ongoing_games, tournaments
from records.db.database import Store
from records.record import Record, Seat
from records.transfer import arrivals
from records.transfer.arrivals import GameFingerprint
from records.transfer.identities import Identities, identity_by_content
from referee.support.errors import ArenaError
from referee.support.suggestions import option
from referee.types import Side

DEFAULT_TOURNAMENT = "imported"
_BATCH = 500


@dataclass(frozen=True)
class ImportResult(Result):
    """Counts of what `Arena.import_games` did with the records that it read.

    Attributes:
        added: The games that were added, including stored games whose missing player names were filled in.
        known: The games that were skipped because they were already stored.
        refused: The records that were damaged or illegal, or whose players' names clash with other entrants'.
        unfinished: The added games that cannot be rated because they have no result.
        unnamed: The added, finished games that cannot be rated because a player's name is missing.
    """

    added: int = 0
    known: int = 0
    refused: int = 0
    unfinished: int = 0
    unnamed: int = 0


def import_games(context: Context, paths: list[Path], options: ImportOptions) -> ImportResult:
    """Import every SGF record in the given files, folders and archives.

    A damaged or illegal record is reported in a `Notice` and skipped, and the other records are still imported.

    Raises:
        ArenaError: If the paths hold no SGF record.
    """
    importer, emit = _Importer(context.store, options), context.emit
    items = records_under(paths, emit, options["encoding"])
    while batch := list(islice(items, _BATCH)):
        for error in importer.add_all(batch):
            emit(Notice(error, logging.ERROR))
    result = ImportResult(**importer.counts)
    if not result.added + result.known + result.refused:
        raise ArenaError(f"there is no SGF record in {', '.join(map(str, paths))}")
    if result.unnamed:
        remedy = f"import again with {option('doctor')} and {option('plague')} to supply them"
        text = f"{plural(result.unnamed, 'game')} cannot be rated without both players' names; {remedy}"
        emit(Notice(text, logging.WARNING))
    return result


class _Importer:
    """Stores the records that are not yet in the database, and keeps the counts for `ImportResult`."""

    def __init__(self, store: Store, options: ImportOptions) -> None:
        self.counts: Counter[str] = Counter()
        self._store, self._options, self._choices = store, options, NameChoices.of(options)
        self._causes_given: set[str] = set()
        self._first_names: dict[str, list[str]] = {}
        for tournament in tournaments.every_tournament(store):
            for name in tournament.names:
                self._first_names.setdefault(name, []).append(tournament.names[0])

    def add_all(self, batch: list[FoundRecord | ArenaError]) -> list[str]:
        """Store a batch of records in one transaction.

        Args:
            batch: The records that were read, with an error in place of each one that could not be read.

        Returns:
            The error messages for the refused records. An error that recurs while storing, such as a name clash, is
            reported only once in the whole import.
        """
        errors = []
        with self._store.transaction():
            players = ImportedPlayers(self._store, self._choices)
            for item in batch:
                if isinstance(item, ArenaError):
                    errors.append(str(item))
                    self.counts["refused"] += 1
                    continue
                try:
                    self._add(item.record, players)
                except UsageError:
                    raise
                except ArenaError as error:
                    self.counts["refused"] += 1
                    if str(error) not in self._causes_given:
                        self._causes_given.add(str(error))
                        errors.append(f"{item.where}: {error}")
        return errors

    def _with_given_names(self, record: Record) -> Record:
        """Return the record with its player names cleaned, and any missing name taken from `--doctor` or `--plague`."""

        def named(seat: Seat, given: str | None) -> Seat:
            own = clean_name(seat.name)
            return replace(seat, name=given if given and own == entrants.UNKNOWN else own)

        doctor, plague = named(record.doctor, self._options["doctor"]), named(record.plague, self._options["plague"])
        return replace(record, doctor=doctor, plague=plague)

    def _add(self, record: Record, players: ImportedPlayers) -> None:
        """Store one record unless its game is already stored, and update the counts."""
        seats_by_side = {Side.DOCTOR: record.doctor, Side.PLAGUE: record.plague}
        unnamed = [side for side, seat in seats_by_side.items() if clean_name(seat.name) == entrants.UNKNOWN]
        record = self._with_given_names(record)
        store, play_key, seeds = self._store, game_writer.play_key(record), (record.doctor.seed, record.plague.seed)
        event = clean_name(record.event) if record.event else DEFAULT_TOURNAMENT
        identities = self._identities_of(record, play_key, event)
        known = next(iter(arrivals.with_identity(store, play_key, identities)), None)
        if known and arrivals.unnamed_id(store) not in (known.doctor, known.plague):
            self.counts["known"] += 1
            return
        doctor, plague = players.of(record, typed=unnamed)
        name = self._options["tournament"] or event
        tournament = tournaments.id_of(store, name) if tournaments.find(store, name) else None
        seats = entrants.id_of(store, doctor.name), entrants.id_of(store, plague.name)
        game = GameFingerprint(identities[0], play_key, tournament, *seats, seeds, record.kind)
        if (
            known := known
            or arrivals.with_same_content(store, game)
            or ongoing_games.catch_up(store, game, lambda: record)
        ):
            if not arrivals.add_names(store, known, game):
                self.counts["known"] += 1
                return
        else:
            stored = replace(
                record,
                doctor=replace(record.doctor, name=doctor.name),
                plague=replace(record.plague, name=plague.name),
                event=self._options["tournament"] or record.event or name,
                identities=Identities(game.identity, doctor.identity, plague.identity),
            )
            game_writer.add_identified(store, name, stored)
        self.counts["added"] += 1
        self.counts["unfinished"] += record.outcome is None
        self.counts["unnamed"] += record.outcome is not None and entrants.UNKNOWN in (doctor.name, plague.name)

    def _identities_of(self, record: Record, play_key: int, event: str) -> list[int]:
        """Return the identities (ids that hold across databases) under which this game may already be stored.

        That is the identity in the record, if it has one. Otherwise it is each identity that an earlier import may have
        derived from the game's content and its tournament's original name.
        """
        if record.identities:
            return [record.identities.game]
        seeds, names = (record.doctor.seed, record.plague.seed), (record.doctor.name or "", record.plague.name or "")
        return [identity_by_content(play_key, seeds, names, first) for first in self._first_names.get(event, [event])]
