"""Matching the two players of an imported record to entrants in this database, and adding those that are new.

An *identity* is an id that recognises an entrant across databases, whatever its name. A *copy* such as `NAME~2` is the
entrant `NAME` with other random seeds, and `NAME@SIMS` is the network `NAME` with another number of simulations.
"""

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
    """Finds or creates the entrants for the players of imported records. An instance is valid for one transaction.

    A record that Pathogen Arena wrote carries its players' identities (ids that hold across databases), which are
    matched exactly. Players in any other record are matched by name and by model.
    """

    def __init__(self, store: Store, choices: NameChoices) -> None:
        self._store, self._choices = store, choices
        self._matcher = EntrantMatcher(store, choices)
        self._by_model: dict[tuple[object, ...], list[Entrant]] = {}
        for entrant in roster.registered(store):
            if entrant.model:
                self._by_model.setdefault(_strength_without_sims(entrant), []).append(entrant)

    def of(self, record: Record, typed: Collection[Side]) -> tuple[Entrant, Entrant]:
        """Return the stored entrants for a record's Doctor and Plague, adding any that is new.

        Args:
            record: The imported game.
            typed: The sides whose names the user supplied, because the record has none.

        Raises:
            ArenaError: If either player's name is invalid or clashes with another entrant's. Neither is then added.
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
        """Return the kind, person or imported, to store for one side's player if it is new to this database.

        Older records say that a person played, but not on which side. In such a record a seat counts as a person's only
        if the opponent cannot be the person, because it has search settings, is a built-in, or is a playable entrant in
        this database.
        """
        if seat.kind == EntrantKind.PERSON:
            return EntrantKind.PERSON
        if GameFlags.PERSON not in flags or seat.sims is not None or opponent.kind == EntrantKind.PERSON:
            return EntrantKind.IMPORTED
        known = self._matcher.names_of(Entrant("", EntrantKind.IMPORTED, identity=opponent_identity))
        is_against_a_computer = (
            opponent.sims is not None
            or builtins.is_builtin_name(builtins.original(opponent.name or ""))
            or any(kind_of(entrant).is_playable for entrant in filter(None, map(self._matcher.named, known)))
        )
        return EntrantKind.PERSON if is_against_a_computer else EntrantKind.IMPORTED

    def _entrant(self, seat: Seat, identity: str, kind: EntrantKind, taken: str | None, is_typed: bool) -> Entrant:
        """Return the stored entrant for the player of one side, adding it if it is new.

        Args:
            seat: The player as the record describes it.
            identity: The player's identity in the record, or `UNNAMED` if the record gives none.
            kind: The kind to store if the entrant is new.
            taken: The name of the other seat's entrant, if that is a different player.
            is_typed: Whether the user supplied this player's name.
        """
        name = entrants.check_name(seat.name or "")
        imported = Entrant(
            name, kind, seat.generation, seat.model, seat.sims, seat.precision, seat.search, tuning=seat.tuning
        )
        if identity == UNNAMED:
            is_typed = is_typed or builtins.original(name) in self._choices.names
            return self._by_name(replace(imported, name=self._local_name(imported, taken)), is_typed)
        original, ending = split_variant(identity)
        if builtins.is_builtin_name(original):
            return self._store_if_changed(self._matcher.match(roster.resolve(None, identity).entrant))
        if ending:
            # For `NAME@SIMS`, the record does not say how many simulations `NAME` itself uses.
            sims = None if "@" in ending else seat.sims
            base = replace(imported, name=name.removesuffix(ending) or name, identity=original, sims=sims)
            self._by_identity(base)
        return self._by_identity(replace(imported, identity=identity))

    def _by_identity(self, imported: Entrant) -> Entrant:
        """Return the stored entrant for a player that has a cross-database id, adding or updating it if needed."""
        known = [self._matcher.named(name) for name in self._matcher.names_of(imported)]
        matched = self._matcher.match(imported)
        return matched if matched in known else self._store_if_changed(matched)

    def _store_if_changed(self, entrant: Entrant) -> Entrant:
        if entrant != entrants.find(self._store, entrant.name):
            self._matcher.remember(entrant := entrants.save(self._store, entrant))
        return entrant

    def _local_name(self, imported: Entrant, taken: str | None) -> str:
        """Return the name under which to store a player that has no cross-database id.

        That is the name given with `--map`; else the name under which the same model is registered in this database;
        else the record's own. A copy suffix such as `~2` is kept. If the model's name equals `taken`, the name of the
        other seat's entrant, it gets the suffix `~2`.
        """
        base = builtins.original(imported.name)
        copy = imported.name.removeprefix(base)
        if base in self._choices.names:
            return entrants.check_name(self._choices.names[base] + copy)
        same = self._by_model.get(_strength_without_sims(imported), [])
        exact = [entrant.name for entrant in same if entrant.sims == imported.sims]
        network, sims = builtins.split_sims(base)
        is_known = base in exact or network == builtins.STARTER.name or (sims and network in (e.name for e in same))
        if not same or imported.sims is None or is_known:
            return imported.name
        found = (exact[0] if exact else f"{same[0].name}@{imported.sims}") + copy
        return f"{builtins.original(found)}~2" if found == taken else found

    def _by_name(self, imported: Entrant, is_typed: bool) -> Entrant:
        """Return the stored entrant for a player that has no cross-database id, matching it by name and adding it if it
        is new.

        Args:
            imported: The player, under the name that it is to have in this database.
            is_typed: Whether the user chose that name, and so has confirmed that an entrant of that name is this
                player.

        Raises:
            ArenaError: If the name belongs to an entrant that is, or may be, a different player, and `--prefix` does
                not give a usable name.
        """
        clash = self._clash(imported, is_typed)
        if clash and self._choices.prefix:
            imported = replace(imported, name=entrants.check_name(self._choices.prefix + imported.name))
            clash = self._clash(imported, is_typed=False)
        if clash:
            raise clash
        return self._matcher.named(imported.name) or self._store_if_changed(self._unstored(imported.name) or imported)

    def _clash(self, imported: Entrant, is_typed: bool) -> ArenaError | None:
        """Return the error that forbids treating a player as the existing entrant of the same name, or None."""
        if (existing := self._matcher.named(imported.name) or self._unstored(imported.name)) is None:
            return None
        base = builtins.original(imported.name)
        if existing.model and imported.model:
            if existing.strength == imported.strength:
                return None
            return ArenaError(
                f"this record's {imported.name!r} has a different model or search settings from the entrant of that"
                f" name in this database; import it under another name with {option('map', f'{base}=NEW')}"
            )
        is_registered = kind_of(existing).is_playable and existing.kind is not EntrantKind.BUILTIN
        return NameClash([base], [base]) if is_registered and not is_typed else None

    def _unstored(self, name: str) -> Entrant | None:
        """Return the entrant that `name` denotes even without a database row of its own, or None if there is none.

        Such a name is that of a built-in player, or of a copy of an entrant with other random seeds, such as `NAME~2`.
        """
        base = builtins.original(name)
        builtin = builtins.builtin(base)
        original = self._matcher.named(base) or (builtin.entrant if builtin else None)
        return original.variant(name.removeprefix(base)) if original else None


def clean_name(name: str | None) -> str:
    """Make a player's or event's name from a record safe to store. A missing or blank name becomes `UNKNOWN`."""
    name = name or ""
    if name == name.strip() and printable(name) == name:
        return name or entrants.UNKNOWN
    return printable(" ".join(name.split())) or entrants.UNKNOWN


def _strength_without_sims(entrant: Entrant) -> tuple[object, ...]:
    """Return the model and search settings that determine how an entrant plays, apart from its simulation count."""
    return replace(entrant, sims=None).strength
