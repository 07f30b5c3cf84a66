"""Bringing records into the database, once each."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

from arena.entrants import roster
from arena.events import Emit, Notice
from arena.games.sgf_files import FoundRecord, records_under
from arena.results import Result
from arena.text import plural
from players.agents import builtins
from records import entrants, games, tournaments
from records.entrants import Entrant, EntrantKind
from records.files import printable
from records.record import GameFlags, Record, Seat
from records.store import Store
from referee.errors import ArenaError
from referee.runtime.wording import command, option

DEFAULT_TOURNAMENT = "imported"
_BATCH = 500


@dataclass(frozen=True)
class ImportResult(Result):
    """What became of the records. `unfinished` and `unnamed` count those of `added` that cannot be rated."""

    added: int = 0
    known: int = 0
    """Already stored."""
    refused: int = 0
    unfinished: int = 0
    unnamed: int = 0


def import_games(
    store: Store,
    paths: list[Path],
    doctor: str | None,
    plague: str | None,
    tournament: str | None,
    encoding: str | None,
    emit: Emit,
) -> ImportResult:
    """A record that is damaged or illegal is reported, and the rest go in."""
    importer = _Importer(store, doctor, plague, tournament)
    items = records_under(paths, emit, encoding)
    while batch := list(islice(items, _BATCH)):
        for error in importer.add_all(batch):
            emit(Notice(str(error), logging.ERROR))
    result = ImportResult(**importer.counts)
    if not result.added + result.known + result.refused:
        raise ArenaError(f"there is no SGF record in {', '.join(map(str, paths))}")
    if result.unnamed:
        remedy = f"see {option('doctor')} and {option('plague')}"
        text = f"{plural(result.unnamed, 'game')} cannot be rated without both players' names; {remedy}"
        emit(Notice(text, logging.WARNING))
    return result


class _Importer:
    """Stores records once each. It keeps a hash of every stored game, to know one that comes again."""

    def __init__(self, store: Store, doctor: str | None, plague: str | None, tournament: str | None) -> None:
        self.counts: Counter[str] = Counter()
        self._store, self._names, self._tournament = store, (doctor, plague), tournament
        self._known: set[int] = set()
        self._unnamed: dict[int, int] = {}
        self._last_id = 0
        self._renamed_to: dict[str, list[str]] = {}
        for each in tournaments.every_tournament(store):
            for former_name in each.former_names:
                self._renamed_to.setdefault(former_name, []).append(each.name)
        self._by_model: dict[tuple[object, ...], list[Entrant]] = {}
        for entrant in roster.registered(store):
            if entrant.model:
                self._by_model.setdefault((entrant.model, entrant.precision, entrant.search), []).append(entrant)

    def add_all(self, batch: list[FoundRecord | ArenaError]) -> list[ArenaError]:
        """Store these in one transaction, and return what was wrong with those that were refused."""
        errors = []
        with self._store.transaction():
            self._catch_up()
            for item in batch:
                try:
                    self._add(item)
                except ArenaError as error:
                    errors.append(error)
        self.counts["refused"] += len(errors)
        return errors

    def _catch_up(self) -> None:
        """Learn of the games stored since the last batch, by this process or another."""
        for game, *identity in games.identities(self._store, after=self._last_id):
            self._last_id = game
            self._known.add(_identity(*identity))
            if entrants.UNKNOWN in identity[:2]:
                self._unnamed[_identity(*identity)] = game

    def _add(self, item: FoundRecord | ArenaError) -> None:
        if isinstance(item, ArenaError):
            raise item
        record = item.record
        doctor, plague = (
            replace(seat, name=_clean(seat.name) if _clean(seat.name) != entrants.UNKNOWN else name or entrants.UNKNOWN)
            for seat, name in zip((record.doctor, record.plague), self._names, strict=True)
        )
        is_two_players, doctor = doctor.name != plague.name, self._recognised(doctor)
        plague = self._recognised(plague, unless=doctor.name if is_two_players else None)
        tournament = self._tournament or (_clean(record.event) if record.event else DEFAULT_TOURNAMENT)
        record = replace(record, doctor=doctor, plague=plague, event=self._tournament or record.event or tournament)
        game = doctor.name, plague.name, doctor.seed, plague.seed, games.play_key(record)
        if any(_identity(*game, name) in self._known for name in (tournament, *self._renamed_to.get(tournament, ()))):
            self.counts["known"] += 1
            return
        try:
            newcomers = [self._newcomer(seat, record) for seat in (doctor, plague)]
        except ArenaError as error:
            raise ArenaError(f"{item.where}: {error}") from None
        for entrant in filter(None, newcomers):
            entrants.save(self._store, entrant)
        own_names = _clean(item.record.doctor.name), _clean(item.record.plague.name)
        games.add(self._store, tournament, [record])
        for names in product(*zip(own_names, (doctor.name, plague.name), strict=True)) if self._unnamed else ():
            earlier = _identity(names[0], names[1], doctor.seed, plague.seed, games.play_key(record), tournament)
            if earlier in self._unnamed:  # It was imported before, without a name that it now has.
                games.remove(self._store, self._unnamed.pop(earlier))
        self._known.add(_identity(*game, tournament))
        self.counts["added"] += 1
        self.counts["unfinished"] += record.outcome is None
        self.counts["unnamed"] += record.outcome is not None and entrants.UNKNOWN in (doctor.name, plague.name)

    def _recognised(self, seat: Seat, unless: str | None = None) -> Seat:
        """The seat under the name that its model has here, if it is registered. A copy stays a copy."""
        name = seat.name or ""
        base, same = builtins.original(name), self._by_model.get((seat.model, seat.precision, seat.search), [])
        exact = [entrant.name for entrant in same if entrant.sims == seat.sims]
        network, sims = builtins.split_sims(base)
        is_known = base in exact or network == builtins.STARTER.name or (sims and network in (e.name for e in same))
        if not same or seat.sims is None or is_known:
            return seat
        found = (exact[0] if exact else f"{same[0].name}@{seat.sims}") + name[len(base) :]
        return replace(seat, name=f"{builtins.original(found)}~2" if found == unless else found)

    def _newcomer(self, seat: Seat, record: Record) -> Entrant | None:
        """The entrant to add for this seat, if it is new. Raises if its name stands for other play here."""
        name = entrants.check_name(seat.name or "")
        stored = entrants.find(self._store, name)
        base = builtins.original(name)
        original = entrants.find(self._store, base) or ((builtin := builtins.builtin(base)) and builtin.entrant) or None
        known = stored or (
            original and Entrant(name, original.kind, original.generation, *original.strength, derived=original.derived)
        )
        is_person = GameFlags.PERSON in record.kind and seat.sims is None
        claimed = Entrant(
            name,
            EntrantKind.PERSON if is_person else EntrantKind.IMPORTED,
            seat.generation,
            seat.model,
            seat.sims,
            seat.precision,
            seat.search,
        )
        if known and known.model and claimed.model and known.strength != claimed.strength:
            raise ArenaError(
                f"{name!r} is another model or search here than in this record, so its games would be mixed up; "
                f"{command('merge')} can give it another name"
            )
        return None if stored else known or claimed


def _clean(name: str | None) -> str:
    name = name or ""
    if name == name.strip() and printable(name) == name:
        return name or entrants.UNKNOWN
    return printable(" ".join(name.split())) or entrants.UNKNOWN


def _identity(
    doctor: str | None, plague: str | None, seed: int | None, other_seed: int | None, play: int, event: str
) -> int:
    """Two fixtures may give the same game, and both are kept. A record without seeds fills no fixture."""
    return games.key_of(repr((doctor, plague, seed, other_seed, play, event if seed is not None else None)).encode())
