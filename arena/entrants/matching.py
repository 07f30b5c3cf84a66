"""Matching of the entrants (rated players) in a merged database or imported SGF files to those of this database.

Throughout, `ours` is an entrant of this database and `theirs` is an incoming one. An *identity* is the string that
identifies an entrant in every database, whatever its name.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from arena.base.errors import UsageError
from arena.base.option_types import as_names
from arena.base.text import listed
from arena.entrants.kinds import kind_of
from arena.entrants.options import NamesakeOptions
from arena.entrants.registration.names import check_free_name
from players.agents import builtins
from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.transfer.identities import split_variant
from referee.support.errors import ArenaError
from referee.support.suggestions import option


@dataclass(frozen=True, slots=True)
class NameChoices:
    """The user's `--map` and `--prefix` options, which name the incoming entrants of a merge or an import.

    Attributes:
        names: The name to use in this database, keyed by incoming name. If an existing entrant has that name, the two
            are treated as the same player.
        prefix: The prefix for any other incoming name that is already taken.
    """

    names: Mapping[str, str] = field(default_factory=dict)
    prefix: str | None = None

    @classmethod
    def of(cls, options: NamesakeOptions) -> Self:
        """Parse the options. Raise `UsageError` if a `--map` value is not of the form `OLD=NEW`."""
        given, prefix = options["map"], options["prefix"]
        if isinstance(given, Mapping):
            return cls(dict(given), prefix)
        pairs = [text.partition("=") for text in as_names(given)]
        if wrong := ["".join(parts) for parts in pairs if not all(parts)]:
            raise UsageError(f"{option('map')} takes OLD=NEW, not {wrong[0]!r}")
        return cls({old: new for old, _, new in pairs}, prefix)


class NameClash(ArenaError):
    """Error raised when a merge or an import brings in entrants whose names are already in use.

    A name is in use if an entrant of this database has it, or if it is reserved for another incoming entrant.

    Attributes:
        names: The names that clash.
        could_be_ours: The clashing names for which the incoming and the existing entrant may be the same player.
    """

    def __init__(self, names: list[str], could_be_ours: list[str]) -> None:
        self.names, self.could_be_ours = names, could_be_ours
        text = f"incoming entrants have names that are taken in this database: {listed([*map(repr, names)], 5)};"
        text += f" rename one with {option('map', f'{names[0]}=NEW')}, or all of them with {option('prefix', 'other-')}"
        if could_be_ours:
            text += f"; if both are the same player, use {option('map', f'{could_be_ours[0]}={could_be_ours[0]}')}"
        super().__init__(text)


class EntrantMatcher:
    """A matcher that finds each entrant of a merge or an import in this database, or else picks a free name for it.

    Entrants are matched by identity, a string that is the same in every database whatever the entrant's name.

    Two entrants are never matched just because their names are equal. The matcher writes nothing to the database.

    Args:
        store: The database.
        choices: The user's `--map` and `--prefix`.
        is_promised: Returns whether an unused name is reserved for another incoming entrant.
    """

    def __init__(
        self, store: Store, choices: NameChoices, is_promised: Callable[[str], bool] = lambda _name: False
    ) -> None:
        self._choices, self._is_promised = choices, is_promised
        self._by_name: dict[str, Entrant] = {}
        self._names_by_identity: dict[str, str] = {}
        for entrant in entrants.everyone(store):
            self.remember(entrant)

    def remember(self, entrant: Entrant) -> None:
        """Add an entrant to those that later incoming entrants are matched against."""
        self._by_name[entrant.name] = entrant
        self._names_by_identity |= dict.fromkeys(entrant.identities, entrant.name)

    def named(self, name: str) -> Entrant | None:
        return self._by_name.get(name)

    def names_of(self, theirs: Entrant) -> list[str]:
        """Return the names of this database's entrants that have the same identity (permanent ID) as an
        incoming one.
        """
        return list(dict.fromkeys(filter(None, map(self._names_by_identity.get, theirs.identities))))

    def match(self, theirs: Entrant, met_as: str | None = None) -> Entrant:
        """Match an incoming entrant to an existing one, or else choose a name for it.

        Match the original entrant `NAME` before its variants `NAME~2` and `NAME@SIMS`.

        Args:
            theirs: The incoming entrant.
            met_as: The name of the existing entrant that played the same side of a game that both databases contain.

        Returns:
            The entrant to store in this database.

        Raises:
            NameClash: If the name is taken by a different player, and the user's options give no free one.
        """
        name = self._name_for(theirs, met_as)
        foreign = [each for each in theirs.identities if self._names_by_identity.get(each, name) == name]
        ours = self._by_name.get(name)
        matched = _combined(ours, theirs, foreign) if ours else replace(theirs, name=name)
        if ours is None and matched.is_variant and matched.kind is not EntrantKind.BUILTIN:
            matched = self._following_its_original(matched, foreign)
        self.remember(matched)
        return matched

    def _name_for(self, theirs: Entrant, met_as: str | None) -> str:
        """Return the name that an incoming entrant gets in this database. The arguments are those of `match`."""
        if known := self.names_of(theirs):
            return known[0]
        if theirs.kind is EntrantKind.BUILTIN or theirs.name == entrants.UNKNOWN:
            return self._fixed_name(theirs.name, theirs)
        original, ending = split_variant(theirs.identity)
        if ending and original in self._names_by_identity:
            return self._fixed_name(self._names_by_identity[original] + ending, theirs)
        if met_as and _may_have_met(self._by_name[met_as], theirs):
            return met_as
        given, prefix = self._choices.names.get(theirs.name), self._choices.prefix
        if given is not None:
            if (ours := self._by_name.get(given)) and can_be_one(ours, theirs):
                return given
            candidates = [given if given == theirs.name else check_free_name(given)]
        else:
            candidates = [theirs.name, entrants.check_name(prefix + theirs.name)] if prefix else [theirs.name]
        if name := next(filter(self._is_free, candidates), None):
            return name
        ours = self._by_name.get(theirs.name)
        raise NameClash([given or theirs.name], [theirs.name] if ours and can_be_one(ours, theirs) else [])

    def _fixed_name(self, name: str, theirs: Entrant) -> str:
        """Return the name of an incoming entrant whose name cannot be chosen, after checking that it is available.

        A built-in player keeps its name, and a variant such as `NAME~2` is named after the original entrant `NAME`.

        Raises:
            ArenaError: If a different player has the name.
        """
        if (ours := self._by_name.get(name)) and not can_be_one(ours, theirs):
            raise ArenaError(
                f"the incoming entrant {theirs.name!r} must be called {name!r}, which is taken in this database; "
                f"rename the existing {name!r} first"
            )
        return entrants.check_name(name)

    def _is_free(self, name: str) -> bool:
        return name not in self._by_name and not builtins.is_builtin_name(name) and not self._is_promised(name)

    def _following_its_original(self, variant: Entrant, identities: list[str]) -> Entrant:
        """Rebuild an incoming variant, such as the copy `NAME~2`, from this database's record of the entrant `NAME`.

        This is needed because the two databases may record `NAME` differently. For example, it may be a playable
        network here, and only a name in imported games there. The variant's IDs from the other database (`identities`)
        are kept as aliases.
        """
        theirs, ending = split_variant(variant.identity)
        if (name := self._names_by_identity.get(theirs)) is None:
            return variant
        own = self._by_name[name].variant(ending)
        aliases = tuple(each for each in identities if each != own.identity) or None
        facts = {"sims": variant.sims, "note": variant.note, "tags": variant.tags, "retired": False}
        return replace(own, aliases=aliases, derived="@" in ending, **facts)


def can_be_one(ours: Entrant, theirs: Entrant) -> bool:
    """Return whether two entrants may be the same player, because nothing known about them shows that they differ."""
    if EntrantKind.BUILTIN in (ours.kind, theirs.kind) or ours.name == entrants.UNKNOWN:
        return False
    if ours.model and theirs.model:
        return ours.strength == theirs.strength
    if ours.checkpoint and theirs.checkpoint:
        return ours.sha256 == theirs.sha256
    if EntrantKind.IMPORTED in (ours.kind, theirs.kind):
        return all(not each.model or each.kind is not EntrantKind.IMPORTED for each in (ours, theirs))
    return ours.kind is theirs.kind and ours.sides == theirs.sides


def _may_have_met(ours: Entrant, theirs: Entrant) -> bool:
    """Return whether two entrants from different databases are the same player, given that they share a game.

    Both databases contain the game, and the two entrants played the same side in it. That usually means that they are
    one player. Programs with different commands are an exception, because they can play the same game by chance when
    given the same seed.
    """
    is_other_program = (
        ours.command and theirs.command and (ours.command, ours.folder) != (theirs.command, theirs.folder)
    )
    return can_be_one(ours, theirs) and not is_other_program and not ours.is_variant


def _combined(ours: Entrant, theirs: Entrant, their_identities: list[str]) -> Entrant:
    """Merge two records of the same player, keeping the values in `ours` and filling its gaps from `theirs`.

    If `ours` is known only from imported games, the result also takes the model or command of `theirs`.
    """
    knows_more = not kind_of(ours).is_playable and (
        kind_of(theirs).is_playable or (ours.kind is EntrantKind.IMPORTED and ours.sims is None)
    )
    player = theirs if knows_more else ours
    identity = (
        theirs.identity if theirs.sha256 and not ours.sha256 and theirs.identity in their_identities else ours.identity
    )
    aliases = tuple(each for each in dict.fromkeys([*ours.identities, *their_identities]) if each != identity)
    # A run position is meaningful only within its run, so take both from the same entrant.
    lineage = theirs if theirs.run_name and not ours.run_name and ours.generation in (None, theirs.generation) else ours
    descent = ours if ours.parent_identity or "parent" in (ours.given or ()) else theirs
    their_attributes, only_theirs = theirs.attributes or {}, {*(theirs.given or ())} - {*(ours.given or ())}
    their_edits = {key: value for key, value in their_attributes.items() if f"attribute:{key}" in only_theirs}
    return replace(
        player,
        name=ours.name,
        identity=identity,
        aliases=aliases or None,
        retired=ours.retired,
        generation=theirs.generation if lineage.generation is None and not lineage.run_name else lineage.generation,
        run_name=lineage.run_name,
        step=lineage.step,
        is_trained=lineage.is_trained,
        parent_identity=descent.parent_identity,
        parent_is_guess=descent.parent_is_guess,
        attributes=(their_attributes | (ours.attributes or {}) | their_edits) or None,
        given=tuple(
            dict.fromkeys([*(ours.given or ()), *(lineage.given or ()), *(f"attribute:{key}" for key in their_edits)])
        )
        or None,
        note=ours.note or theirs.note,
        tags=tuple(dict.fromkeys([*(ours.tags or ()), *(theirs.tags or ())])) or None,
    )
