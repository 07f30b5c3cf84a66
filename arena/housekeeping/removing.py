"""The `remove` command: deleting an entrant (rated player) or a tournament, with its games, in one transaction."""

from dataclasses import dataclass

from arena.base.errors import UsageError
from arena.base.results import Result
from arena.base.text import listed, near_spelling, plural
from arena.entrants import roster
from arena.entrants.in_use import check_entrants_idle, check_tournaments_idle
from records.db import editing, entrants, remote_secrets, tournaments
from records.db.database import Store
from records.transfer.identities import split_variant
from referee.support.suggestions import command, option


@dataclass(frozen=True)
class Removal(Result):
    """What `remove` deleted, or would delete in a dry run.

    Attributes:
        entrants: The entrant and its variants (`NAME~2` and `NAME@SIMS`). Empty if a tournament was removed.
        tournaments: The removed tournament or, for an entrant, the tournaments removed because no games were left.
        games: The number of games.
        games_by_tournament: The number of games, keyed by tournament name.
        removed: False after a dry run.
    """

    entrants: list[str]
    tournaments: list[str]
    games: int
    games_by_tournament: dict[str, int]
    removed: bool

    def __str__(self) -> str:
        games = plural(self.games, "game")
        if not self.entrants:
            return f"the tournament {self.tournaments[0]!r} and its {games}"
        text = f"{listed(self.entrants, 1000)}, with {games}"
        if where := [f"{count:,} in {name!r}" for name, count in self.games_by_tournament.items()]:
            text += f" ({listed(where, 1000)})"
        if self.tournaments:
            text += f", and what would be left empty: {listed([repr(name) for name in self.tournaments], 1000)}"
        return text


def remove_entrant(store: Store, name: str, for_real: bool) -> Removal:
    """Remove an entrant, its variants (`NAME~2`, `NAME@SIMS`), their games, and any tournament left without games.

    The entrant's weights stay on disk until `clean` deletes them. If `for_real` is False, nothing is changed.
    """
    with store.transaction():
        if entrants.find(store, name) is None:
            raise UsageError(f"no entrant is named {name!r}; {_hint(store, name)}")
        variants = roster.variants_of(store, name)
        names = [variant.name for variant in variants]
        check_entrants_idle(store, names)
        _check_not_a_side_of_another(store, name)
        counts, totals = editing.games_by_tournament(store, names), editing.games_by_tournament(store)
        check_tournaments_idle(store, counts)
        emptied = [tournament for tournament, count in counts.items() if count == totals[tournament]]
        if for_real:
            editing.delete_entrants(store, names)
            for tournament in emptied:
                editing.delete_tournament(store, tournament)
    for variant in variants if for_real else ():
        remote_secrets.remove(store.folder, variant.identity)
    return Removal(names, emptied, sum(counts.values()), counts, for_real)


def remove_tournament(store: Store, name: str, for_real: bool) -> Removal:
    """Remove a tournament and its games, but not its entrants. If `for_real` is False, nothing is changed."""
    with store.transaction():
        tournaments.id_of(store, name)  # Raises if the name is unknown, listing the existing tournaments.
        check_tournaments_idle(store, [name])
        count = editing.games_by_tournament(store).get(name, 0)
        if for_real:
            editing.delete_tournament(store, name)
    return Removal([], [name], count, {name: count} if count else {}, for_real)


def _check_not_a_side_of_another(store: Store, name: str) -> None:
    """Raise `UsageError` if the entrant is part of a composite entrant, which has a different player for each side."""
    for whole in roster.registered(store):
        if name in (roster.name_with_identity(store, split_variant(side)[0]) for side in whole.sides or ()):
            raise UsageError(
                f"{name!r} plays one side for {whole.name!r}; remove {whole.name!r} first, or use {command('retire')}"
            )


def _hint(store: Store, name: str) -> str:
    """Return advice for the error message about an unknown entrant name."""
    if tournaments.find(store, name):
        return f"for the tournament, use {option('tournament', name)}"
    close = near_spelling(name, (entrant.name for entrant in entrants.everyone(store)))
    return f"did you mean {close!r}?" if close else f"{command('players')} lists them"
