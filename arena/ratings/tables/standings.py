"""Ratings of stored games: which games count, and what the reader should be told about them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from arena.base.errors import UsageError
from arena.base.option_types import as_names
from arena.base.text import plural
from arena.ratings.fit.model import Array, Games
from arena.ratings.options import Anchors, FitOptions
from arena.ratings.sprt.gates import Gate, stored_gates
from arena.ratings.tables.pool import pool_of
from arena.ratings.tables.table import RatingTable, Row
from records.db import entrants, games, tournaments
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.db.lineage import Lineage, lineages
from records.files.writing import printable
from records.record import GameFlags
from referee.support.errors import ArenaError
from referee.support.suggestions import command, option

INCLUDABLE = {"sprt": GameFlags.SEQUENTIAL, "people": GameFlags.PERSON, "played-setup": GameFlags.PLAYED_SETUP}
DEALT, PLAYED_SETUP = "dealt", "played-setup"


@dataclass(frozen=True, slots=True)
class Scope:
    """Which stored games to rate. `Scope()` gives the standings that every view shows unless it says otherwise."""

    tournaments: tuple[str, ...] = ()
    """Naming a tournament asks for all its games, of whatever kind."""
    include: GameFlags = GameFlags.ORDINARY
    players: tuple[str, ...] = ()
    """If any, only games between two of these count."""
    exclude: tuple[str, ...] = ()
    """Entrants or tournaments whose games do not count."""

    @classmethod
    def of(cls, tournaments: Iterable[str], include: Iterable[str], exclude: Iterable[str]) -> Self:
        """The scope that a user's words ask for. `include` has words of `INCLUDABLE`."""
        return cls(tuple(tournaments), GameFlags(sum({INCLUDABLE[word] for word in include})), (), tuple(exclude))

    @classmethod
    def for_play(cls, play_setup: bool) -> Self:
        """The standings that show a tournament's or a run's games, given whether its players make the set-up."""
        return cls(include=GameFlags.PLAYED_SETUP if play_setup else GameFlags.ORDINARY)

    def filter(self, store: Store) -> games.Filter:
        """The games of this scope's tournaments, before any are left out for their kind or their players."""
        excluded = tuple(name for name in self.exclude if tournaments.find(store, printable(name)))
        return games.Filter(tournaments=self.tournaments, excluded_tournaments=excluded)

    def rated_games(self, store: Store) -> games.Filter:
        """The same, less repeats and the kinds that do not count. It does not select by player."""
        return replace(self.filter(store), rated_with=self.flags)

    @property
    def flags(self) -> GameFlags:
        """The flags that a game may have and still count. Those of sequential tests always count."""
        return ~GameFlags.UNRATED if self.tournaments else self.include | GameFlags.SEQUENTIAL


@dataclass(frozen=True)
class Standings:
    """A fitted table, with what the database says of its entrants and of the games that it does not count."""

    table: RatingTable
    scope: Scope
    families: list[str]
    """The name of each family of starting positions, by its number in the table."""
    entrants: dict[str, Entrant]
    lineages: dict[str, Lineage]
    repeats: Counter[str]
    """By entrant, games left out for being the same as another."""
    forfeits: Counter[str]
    voids: dict[str | None, int]
    left_out: dict[str, int]
    """How many games were left out, by reason: a word that `--include` takes, `unrated` or `unnamed`."""
    gating_games: Counter[str]
    """By entrant, its rated games that were played in sequential tests."""
    gates: Sequence[Gate] = ()
    """The stored matches with their verdicts, once `with_gates` has read them."""
    selection: list[Row] | None = None
    """The rows to show, if not all."""

    @property
    def rows(self) -> list[Row]:
        """The rows that are shown."""
        return self.selection or self.table.rows

    def rests_on_gates(self, row: Row) -> bool:
        """Whether most of an entrant's games come from sequential tests, whose early stopping biases a rating."""
        return 2 * self.gating_games[row.name] > row.games

    def with_gates(self, store: Store) -> Self:
        """Return the standings with the verdicts of the checkpoints' matches, which take a while to work out."""
        return replace(self, gates=stored_gates(store, self.lineages))

    def showing(self, names: Set[str] | None) -> Self:
        """The standings with just these entrants' rows, each compared with the next that is shown."""
        if names is None:
            return self
        if not (rows := self.table.selection(names)):
            raise NoGames("none of the chosen entrants has a rated game")
        return replace(self, selection=rows)


def scope_of(options: FitOptions) -> Scope:
    return Scope.of(as_names(options["tournament"]), as_names(options["include"]), as_names(options["exclude"]))


class NoGames(ArenaError):
    """No stored game is in the scope."""


def rate(
    store: Store,
    scope: Scope,
    prior: float | None = None,
    anchor: Anchors | None = None,
    playable: Set[str] | None = None,
) -> Standings:
    """Fit ratings to the stored games in the scope, counting identical games once. Every view gets its ratings here.

    Args:
        store: The database.
        scope: Which games count.
        prior: The prior's sd in Elo, as for `Fit`.
        anchor: The entrants that are fixed at a given Elo.
        playable: For a planner, the only entrants that it may play. No other is then in the pool.

    Raises:
        NoGames: If no game counts.
    """
    which = scope.filter(store)
    scores = games.scores(store, which)
    name_of = entrants.names_by_id(store)
    if unknown_names := set(scope.exclude) - {*name_of.values(), *which.excluded_tournaments}:
        raise UsageError(
            f"{option('exclude')} names {min(unknown_names)!r}, which is neither an entrant nor a tournament"
        )
    if excluded := [number for number, name in name_of.items() if name in scope.exclude]:
        scores = scores[~np.isin(scores["doctor"], excluded) & ~np.isin(scores["plague"], excluded)]
    unwanted = _unwanted_by_reason(scores, scope.flags, name_of)
    left_out = {word: int(mask.sum()) for word, mask in unwanted.items() if mask.any()}
    keep = ~np.any(list(unwanted.values()), 0)
    if scope.players:
        chosen = [number for number, name in name_of.items() if name in scope.players]
        keep &= np.isin(scores["doctor"], chosen) & np.isin(scores["plague"], chosen)
    scores = scores.compress(keep)
    if not len(scores):
        hint = describe_left_out(left_out, option) or f"{command('rate')} plays some"
        raise NoGames(f"there are no games to rate; {hint}")
    is_first = _firsts(scores)
    repeated, scores = scores.compress(~is_first), scores.compress(is_first)
    lost = scores[scores["forfeit"] != 0]
    ids, players = _numbered(np.concatenate([scores["doctor"], scores["plague"]]))
    setups = np.unique(scores["setup"], return_inverse=True)[1]
    # Whatever the tiles came from, players who make the set-up themselves start from another kind of position.
    family_ids = np.where(scores["kind"] & GameFlags.PLAYED_SETUP, -1, scores["family"])
    present, family = _numbered(family_ids)
    family_names = {-1: PLAYED_SETUP, 0: DEALT} | games.family_names(store)
    rated = Games(len(ids), players[: len(scores)], players[len(scores) :], scores["points"] / 2, setups, family)
    names = [name_of[number] for number in ids]

    def tally(*columns: Array) -> Counter[str]:
        counts = np.bincount(np.concatenate(columns))
        return Counter({name_of[int(number)]: int(counts[number]) for number in np.flatnonzero(counts)})

    everyone = {entrant.name: entrant for entrant in entrants.everyone(store)}
    built_ins = {name for name, entrant in everyone.items() if entrant.kind is EntrantKind.BUILTIN}
    pool = None if scope.tournaments else pool_of(everyone[name] for name in names)
    if playable is not None:
        pool = set(playable) if pool is None else pool & set(playable)
    table = RatingTable(names, rated, prior, pins=_pins(anchor, names), built_ins=built_ins, pool=pool)
    gating = scores[scores["kind"] & GameFlags.SEQUENTIAL != 0]
    return Standings(
        table=table,
        scope=scope,
        families=[family_names[number] for number in present.tolist()],
        entrants=everyone,
        lineages=lineages(store),
        repeats=tally(repeated["doctor"], repeated["plague"]),
        forfeits=tally(np.where(lost["points"] == 0, lost["doctor"], lost["plague"])),
        voids=tournaments.voids(store, scope.tournaments, which.excluded_tournaments),
        left_out=left_out,
        gating_games=tally(gating["doctor"], gating["plague"]),
    )


def _unwanted_by_reason(scores: Array, flags: GameFlags, name_of: Mapping[int, str]) -> dict[str, Array]:
    """For each key of `Standings.left_out`, which games it leaves out. `flags` are the kinds of game that count."""
    unwanted = {word: scores["kind"] & (kind & ~flags) != 0 for word, kind in INCLUDABLE.items()}
    is_unrated = scores["kind"] & GameFlags.UNRATED != 0
    unwanted = {word: mask & ~is_unrated for word, mask in unwanted.items()} | {"unrated": is_unrated}
    unknown = [number for number, name in name_of.items() if name == entrants.UNKNOWN]
    unwanted["unnamed"] = (
        (scores["doctor"] == scores["plague"]) | np.isin(scores["doctor"], unknown) | np.isin(scores["plague"], unknown)
    )
    return unwanted


def table_for_planning(store: Store, scope: Scope, playable: Set[str] | None = None) -> RatingTable | None:
    """Return the table that `plan_round` takes, or None if no game counts yet. The arguments are as for `rate`."""
    try:
        return rate(store, scope, playable=playable).table
    except NoGames:
        return None


def _pins(anchors: Anchors | None, names: list[str]) -> dict[str, float]:
    """Each anchor with its Elo, from `NAME` or `NAME=ELO`.

    A rated name is taken whole even if it has a `=` in it.
    """
    if isinstance(anchors, Mapping):
        return dict(anchors)
    at_zero, pins = {}, {}
    for text in [anchors] if isinstance(anchors, str) else anchors or ():
        name, _, elo = text.rpartition("=")
        if text in names or not name:
            at_zero[text] = 0.0
        else:
            try:
                pins[name] = float(elo)
            except ValueError:
                raise UsageError(f"{text!r} is neither a rated entrant nor NAME=ELO, such as 'random=0'") from None
    if len(at_zero) > 1:
        raise UsageError(
            f"of several anchors, only one can be at 0 unasked; give each as {option('anchor', 'NAME=ELO')}"
        )
    return at_zero | pins


def describe_left_out(left_out: dict[str, int], spell: Callable[[str, str], str]) -> str:
    """`Standings.left_out` in words. `spell` writes an option with its value, such as `--include sprt`."""
    kinds = {
        "people": "played by people",
        "played-setup": "with a played set-up",
        "unrated": "begun from another game's position",
        "unnamed": "without two different named players",
    }
    return "; ".join(
        f"left out {plural(count, 'game')} {kinds[word]}"
        + (f" ({spell('include', word)})" if word in INCLUDABLE else "")
        for word, count in left_out.items()
    )


def _numbered(ids: Array) -> tuple[Array, Array]:
    """The distinct ids in order, and each id's place among them. For small numbers, counting beats sorting."""
    lowest = ids.min()
    is_present = np.bincount(ids - lowest) > 0
    return np.flatnonzero(is_present) + lowest, (np.cumsum(is_present) - 1)[ids - lowest]


def _firsts(scores: Array) -> Array:
    """Which games are the first with their entrants, set-up and actions."""
    seats = (scores["doctor"] << 32 | scores["plague"]).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    is_first = np.zeros(len(scores), bool)
    is_first[np.unique(scores["play"].astype(np.uint64) ^ seats, return_index=True)[1]] = True
    return is_first
