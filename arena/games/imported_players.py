"""Finding the entrants that an imported record's seats stand for, and adding those that are new."""

from collections.abc import Collection

from msgspec.structs import replace

from arena.entrants import roster
from arena.entrants.kinds import kind_of
from arena.entrants.matching import EntrantMatcher, NameChoices, NameClash
from players.agents import builtins
from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.files.writing import printable
from records.record import GameFlags, Record, Seat
from records.transfer.identities import UNNAMED, split_variant
from referee.support.errors import ArenaError
from referee.support.suggestions import option
from referee.types import Side


class ImportedPlayers:
    """The players of records, for the length of one transaction.

    A record that the arena wrote has its players' identities. Of any other, only the names and the models are known.
    """

    def __init__(self, store: Store, choices: NameChoices) -> None:
        self._store, self._choices = store, choices
        self._matcher = EntrantMatcher(store, choices)
        self._by_model: dict[tuple[object, ...], list[Entrant]] = {}
        for entrant in roster.registered(store):
            if entrant.model:
                self._by_model.setdefault(_strength_without_sims(entrant), []).append(entrant)

    def of(self, record: Record, typed: Collection[Side]) -> tuple[Entrant, Entrant]:
        """Return Doctor and Plague, as they are now stored. If either is refused, neither is added.

        Args:
            record: The game.
            typed: The sides whose names the user gave, because the record has none.
        """
        _, doctor_identity, plague_identity = record.identities or (None, UNNAMED, UNNAMED)
        is_two_players = record.doctor.name != record.plague.name
        doctor_kind = self._kind(record.kind, record.doctor, record.plague, plague_identity)
        plague_kind = self._kind(record.kind, record.plague, record.doctor, doctor_identity)
        try:
            with self._store.savepoint():
                doctor = self._entrant(record.doctor, doctor_identity, doctor_kind, None, Side.DOCTOR in typed)
                taken = doctor.name if is_two_players else None
                return doctor, self._entrant(record.plague, plague_identity, plague_kind, taken, Side.PLAGUE in typed)
        except ArenaError:
            self._matcher = EntrantMatcher(self._store, self._choices)
            raise

    def _kind(self, flags: GameFlags, seat: Seat, opponent: Seat, opponent_identity: str) -> EntrantKind:
        """Return the kind for a seat's entrant, if that is new here.

        Older records say that a person played, but not which side. There a seat is a person's only if its opponent's
        cannot be: that one has a search, is built in, or is an entrant that can play here.
        """
        if seat.kind == EntrantKind.PERSON:
            return EntrantKind.PERSON
        if GameFlags.PERSON not in flags or seat.sims is not None or opponent.kind == EntrantKind.PERSON:
            return EntrantKind.IMPORTED
        known = self._matcher.names_of(Entrant("", EntrantKind.IMPORTED, identity=opponent_identity))
        is_against_a_program = (
            opponent.sims is not None
            or builtins.is_builtin_name(builtins.original(opponent.name or ""))
            or any(kind_of(entrant).is_playable for entrant in filter(None, map(self._matcher.named, known)))
        )
        return EntrantKind.PERSON if is_against_a_program else EntrantKind.IMPORTED

    def _entrant(self, seat: Seat, identity: str, kind: EntrantKind, taken: str | None, is_typed: bool) -> Entrant:
        """The stored entrant for one seat. `taken` is the name of the other seat's, if that is another player."""
        name = entrants.check_name(seat.name or "")
        theirs = Entrant(
            name, kind, seat.generation, seat.model, seat.sims, seat.precision, seat.search, tuning=seat.tuning
        )
        if identity == UNNAMED:
            is_typed = is_typed or builtins.original(name) in self._choices.names
            return self._by_name(replace(theirs, name=self._name_here(theirs, taken)), is_typed)
        original, ending = split_variant(identity)
        if builtins.is_builtin_name(original):
            return self._store_if_changed(self._matcher.place(roster.resolve(None, identity).entrant))
        if ending:
            sims = None if "@" in ending else seat.sims  # The record does not give the original's own.
            base = replace(theirs, name=name.removesuffix(ending) or name, identity=original, sims=sims)
            self._by_identity(base)
        return self._by_identity(replace(theirs, identity=identity))

    def _by_identity(self, theirs: Entrant) -> Entrant:
        known = [self._matcher.named(name) for name in self._matcher.names_of(theirs)]
        placed = self._matcher.place(theirs)
        return placed if placed in known else self._store_if_changed(placed)

    def _store_if_changed(self, entrant: Entrant) -> Entrant:
        if entrant != entrants.find(self._store, entrant.name):
            self._matcher.remember(entrant := entrants.save(self._store, entrant))
        return entrant

    def _name_here(self, theirs: Entrant, taken: str | None) -> str:
        """The name that the user gives it, or else that its model has here. A copy stays a copy."""
        base = builtins.original(theirs.name)
        copy = theirs.name.removeprefix(base)
        if base in self._choices.names:
            return entrants.check_name(self._choices.names[base] + copy)
        same = self._by_model.get(_strength_without_sims(theirs), [])
        exact = [entrant.name for entrant in same if entrant.sims == theirs.sims]
        network, sims = builtins.split_sims(base)
        is_known = base in exact or network == builtins.STARTER.name or (sims and network in (e.name for e in same))
        if not same or theirs.sims is None or is_known:
            return theirs.name
        found = (exact[0] if exact else f"{same[0].name}@{theirs.sims}") + copy
        return f"{builtins.original(found)}~2" if found == taken else found

    def _by_name(self, theirs: Entrant, is_typed: bool) -> Entrant:
        """Return the entrant for a seat that has no identity. `is_typed` says that the user chose its name here.

        Raises:
            ArenaError: If the name belongs to somebody who is, or may be, another player, and no prefix frees it.
        """
        clash = self._clash(theirs, is_typed)
        if clash and self._choices.prefix:
            theirs = replace(theirs, name=entrants.check_name(self._choices.prefix + theirs.name))
            clash = self._clash(theirs, is_typed=False)
        if clash:
            raise clash
        return self._matcher.named(theirs.name) or self._store_if_changed(self._unstored(theirs.name) or theirs)

    def _clash(self, theirs: Entrant, is_typed: bool) -> ArenaError | None:
        """Return why the seat cannot be given to whoever has its name here, or None if it can."""
        if (ours := self._matcher.named(theirs.name) or self._unstored(theirs.name)) is None:
            return None
        base = builtins.original(theirs.name)
        if ours.model and theirs.model:
            if ours.strength == theirs.strength:
                return None
            return ArenaError(
                f"{theirs.name!r} is another model or search here than in this record, so its games would be mixed up;"
                f" give it another name with {option('map', f'{base}=NEW')}"
            )
        is_registered = kind_of(ours).is_playable and ours.kind is not EntrantKind.BUILTIN
        return NameClash([base], [base]) if is_registered and not is_typed else None

    def _unstored(self, name: str) -> Entrant | None:
        """A built-in, or a copy of an entrant, that has no row yet."""
        base = builtins.original(name)
        builtin = builtins.builtin(base)
        original = self._matcher.named(base) or (builtin.entrant if builtin else None)
        return original.variant(name.removeprefix(base)) if original else None


def clean_name(name: str | None) -> str:
    """A record's name for a player or an event, as it can be stored."""
    name = name or ""
    if name == name.strip() and printable(name) == name:
        return name or entrants.UNKNOWN
    return printable(" ".join(name.split())) or entrants.UNKNOWN


def _strength_without_sims(entrant: Entrant) -> tuple[object, ...]:
    return replace(entrant, sims=None).strength
