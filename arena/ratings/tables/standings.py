"""Rating the games in the database: selecting the games that count, fitting them, and tallying those left out."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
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
from records.db import cpu_times, entrants, games, runs, tournaments
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.db.lineage import Lineage, lineages
from records.files.writing import printable
from records.record import GameFlags
from records.transfer.identities import split_variant
from referee.support.errors import ArenaError
from referee.support.suggestions import command, option

INCLUDABLE = {"sprt": GameFlags.SEQUENTIAL, "people": GameFlags.PERSON, "played-setup": GameFlags.PLAYED_SETUP}
DEALT, PLAYED_SETUP = "dealt", "played-setup"


@dataclass(frozen=True, slots=True)
class Scope:
    """A selection of the stored games to rate. `Scope()` is the default that every view uses.

    Attributes:
        tournaments: If not empty, only the games of these tournaments count, whatever `include` says.
        include: The kinds of game that count in addition to ordinary games and sequential tests.
        players: If not empty, only games between two of these entrants count.
        exclude: The entrants and tournaments whose games do not count.
    """

    tournaments: tuple[str, ...] = ()
    include: GameFlags = GameFlags.ORDINARY
    players: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @classmethod
    def of(cls, tournaments: Iterable[str], include: Iterable[str], exclude: Iterable[str]) -> Self:
        """Build a scope from the values of the user's options. Each item of `include` is a key of `INCLUDABLE`."""
        return cls(tuple(tournaments), GameFlags(sum({INCLUDABLE[word] for word in include})), (), tuple(exclude))

    @classmethod
    def for_play(cls, play_setup: bool) -> Self:
        """Return the default scope, widened if necessary so that a tournament's or training run's own games are rated.

        Args:
            play_setup: Whether the players in that tournament or run make the set-up themselves. The default scope
                leaves such games out.
        """
        return cls(include=GameFlags.PLAYED_SETUP if play_setup else GameFlags.ORDINARY)

    def filter(self, store: Store) -> games.Filter:
        """Return a database filter for this scope's tournaments. It does not select by kind of game or by player."""
        excluded = tuple(name for name in self.exclude if tournaments.find(store, printable(name)))
        return games.Filter(tournaments=self.tournaments, excluded_tournaments=excluded)

    def rated_games(self, store: Store) -> games.Filter:
        """Return `filter`, narrowed to leave out repeats and unrated kinds of game. It does not select by player."""
        return replace(self.filter(store), rated_with=self.flags)

    @property
    def flags(self) -> GameFlags:
        """The flags that a game may have and still be rated. Games of sequential tests are always rated."""
        return ~GameFlags.UNRATED if self.tournaments else self.include | GameFlags.SEQUENTIAL


@dataclass(frozen=True)
class Standings:
    """The Elo ratings fitted to the stored games, with details of the entrants and counts of the games not rated.

    Three attributes count games that are not in the fit: `repeats`, `voids` and `left_out`. None of them counts the
    games of a tournament that `scope` does not select.

    Attributes:
        table: The ratings.
        scope: The selection of games that was rated.
        families: The name of each family of starting positions, by its index in the table.
        entrants: Every stored entrant, keyed by name.
        lineages: Each checkpoint's run and parent, keyed by name.
        repeats: For each entrant, the number of its games that were not rated because they duplicate a rated game, with
            the same players, set-up and actions. Each duplicate is counted for both of its players.
        forfeits: For each entrant, the number of games that it lost by forfeit. These games are rated.
        voids: The number of void games, which a crash or a freeze interrupted. The key is the name of the entrant at
            fault, or None if no entrant was at fault.
        left_out: The number of finished games that were not rated because of their kind, keyed by reason. A reason with
            no games has no key, and a game with several reasons may be counted under more than one. The games of
            entrants in `scope.exclude` are not counted. The reasons are:

            - `people`: a person played one side. `--include people` rates these games.
            - `played-setup`: the players made the set-up themselves. `--include played-setup` rates these games.
            - `unrated`: the game has the flag `GameFlags.UNRATED`, for example because it began from a position of
              another game.
            - `unnamed`: a player's name is unknown, or the same entrant played both sides.
        gating_games: For each entrant, the number of its rated games that were played in sequential tests.
        gates: The checkpoints' gate matches with their verdicts. Empty until `with_gates` loads them.
        selection: The rows to show, or None to show all.
        ms_per_turn: The CPU milliseconds per turn of each timed entrant. Empty until `with_details` loads them.
        training_options: The options of each run of `arena train`, keyed by run. Empty until `with_details` loads them.
    """

    table: RatingTable
    scope: Scope
    families: list[str]
    entrants: dict[str, Entrant]
    lineages: dict[str, Lineage]
    repeats: Counter[str]
    forfeits: Counter[str]
    voids: dict[str | None, int]
    left_out: dict[str, int]
    gating_games: Counter[str]
    gates: Sequence[Gate] = ()
    selection: list[Row] | None = None
    ms_per_turn: Mapping[str, float] = field(default_factory=dict)
    training_options: Mapping[str, Mapping[str, object]] = field(default_factory=dict)

    @property
    def rows(self) -> list[Row]:
        """The rows to show: `selection` if there is one, and otherwise all rows of the table."""
        return self.selection or self.table.rows

    def rests_on_gates(self, row: Row) -> bool:
        """Return whether most of an entrant's games come from sequential tests, whose early stopping biases ratings."""
        return 2 * self.gating_games[row.name] > row.games

    def with_gates(self, store: Store) -> Self:
        """Return a copy with `gates`, the checkpoints' promotion matches, loaded.

        This is a separate step because computing their verdicts is slow.
        """
        return replace(self, gates=stored_gates(store, self.lineages))

    def with_details(self, store: Store) -> Self:
        """Return a copy with `ms_per_turn` and `training_options` loaded, which most views do not need."""
        options = {run.name: run.settings for run in runs.every_run(store)}
        return replace(self, ms_per_turn=cpu_times.ms_per_turn(store), training_options=options)

    def details_of(self, name: str) -> dict[str, object]:
        """Return an entrant's `sims`, `cpu_ms_per_turn` and `attributes`. `NAME@SIMS` inherits `NAME`'s attributes."""
        entrant = self.entrants[name]
        original = self._by_identity.get(split_variant(entrant.identity)[0], entrant)
        attributes = (original.attributes or {}) | (entrant.attributes or {})
        return {"sims": entrant.sims, "cpu_ms_per_turn": self.ms_per_turn.get(name), "attributes": attributes}

    @cached_property
    def _by_identity(self) -> dict[str, Entrant]:
        return {entrant.identity: entrant for entrant in self.entrants.values()}

    def showing(self, names: Set[str] | None) -> Self:
        """Return standings that show only the named entrants, ranked among themselves. None changes nothing.

        Raises:
            NoGames: If none of the entrants has a rated game.
        """
        if names is None:
            return self
        if not (rows := self.table.selection(names)):
            raise NoGames("none of the chosen entrants has a rated game")
        return replace(self, selection=rows)


def scope_of(options: FitOptions) -> Scope:
    """Return the selection of games that the `tournament`, `include` and `exclude` options ask for."""
    return Scope.of(as_names(options["tournament"]), as_names(options["include"]), as_names(options["exclude"]))


class NoGames(ArenaError):
    """Raised when the selection of games or entrants leaves nothing to rate."""


def rate(
    store: Store,
    scope: Scope,
    prior: float | None = None,
    anchor: Anchors | None = None,
) -> Standings:
    """Fit ratings to the stored games that `scope` selects, counting identical games once.

    Every view gets its ratings here.

    Args:
        store: The database.
        scope: Which games count.
        prior: The prior's standard deviation in Elo. None adapts it to the games, and 0 means no prior.
        anchor: The entrants to fix at a given Elo, as `NAME`, `NAME=ELO` or a mapping from name to Elo.

    Returns:
        The ratings, with counts of the games that were left out.

    Raises:
        NoGames: If no game counts.
        UsageError: If `scope.exclude` has an unknown name, or an anchor is malformed.
        ArenaError: If an anchor has no rated games.
    """
    name_of = entrants.names_by_id(store)
    scores, left_out = counted_scores(store, scope, name_of)
    if not len(scores):
        hint = describe_left_out(left_out, option) or f"run {command('rate')} to play some"
        raise NoGames(f"there are no games to rate; {hint}")
    is_first = first_occurrences(scores)
    repeated, scores = scores.compress(~is_first), scores.compress(is_first)
    lost = scores[scores["forfeit"] != 0]
    family_names = {-1: PLAYED_SETUP, 0: DEALT} | games.family_names(store)

    def tally(*columns: Array) -> Counter[str]:
        counts = np.bincount(np.concatenate(columns))
        return Counter({name_of[int(number)]: int(counts[number]) for number in np.flatnonzero(counts)})

    everyone = {entrant.name: entrant for entrant in entrants.everyone(store)}
    table, present = fit_scores(scores, name_of, everyone, prior, anchor, has_pool=not scope.tournaments)
    gating = scores[scores["kind"] & GameFlags.SEQUENTIAL != 0]
    return Standings(
        table=table,
        scope=scope,
        families=[family_names[number] for number in present.tolist()],
        entrants=everyone,
        lineages=lineages(store),
        repeats=tally(repeated["doctor"], repeated["plague"]),
        forfeits=tally(np.where(lost["points"] == 0, lost["doctor"], lost["plague"])),
        voids=tournaments.voids(store, scope.tournaments, scope.filter(store).excluded_tournaments),
        left_out=left_out,
        gating_games=tally(gating["doctor"], gating["plague"]),
    )


def counted_scores(store: Store, scope: Scope, name_of: Mapping[int, str]) -> tuple[Array, dict[str, int]]:
    """Read the games that `scope` selects for rating. A game that repeats another's moves is not removed here.

    Args:
        store: The database.
        scope: Which games count.
        name_of: The entrants' names, keyed by id.

    Returns:
        The games (shape [games], dtype `games.SCORES`), and the number of games that `scope` leaves out, keyed by
        the reason.
    """
    which = scope.filter(store)
    scores = games.scores(store, which)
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
    return scores.compress(keep), left_out


def fit_scores(
    scores: Array,
    name_of: Mapping[int, str],
    everyone: Mapping[str, Entrant],
    prior: float | None = None,
    anchor: Anchors | None = None,
    *,
    has_pool: bool,
    playable: Set[str] | None = None,
) -> tuple[RatingTable, Array]:
    """Fit ratings to distinct games.

    Args:
        scores: Shape [games], with dtype `games.SCORES`. It must not be empty.
        name_of: The entrants' names, keyed by id.
        everyone: The entrants, keyed by name.
        prior, anchor: As for `rate`.
        has_pool: Whether the baseline (the weighted mean rating that confidence intervals are measured against) is
            drawn only from the pool, the entrants that `arena rate` can schedule.
        playable: The only entrants that the planner may schedule. If given, the baseline is drawn from these.

    Returns:
        The table, and the database id of each of its families of starting positions (shape [families]).
    """
    ids, players = _numbered(np.concatenate([scores["doctor"], scores["plague"]]))
    setups = np.unique(scores["setup"], return_inverse=True)[1]
    # Games in which the players made the set-up form a family of their own, whatever the source of the tiles.
    family_ids = np.where(scores["kind"] & GameFlags.PLAYED_SETUP, -1, scores["family"])
    present, family = _numbered(family_ids)
    rated = Games(len(ids), players[: len(scores)], players[len(scores) :], scores["points"] / 2, setups, family)
    names = [name_of[number] for number in ids]
    built_ins = {name for name, entrant in everyone.items() if entrant.kind is EntrantKind.BUILTIN}
    pool = pool_of(everyone[name] for name in names) if has_pool else None
    if playable is not None:
        pool = set(playable) if pool is None else pool & set(playable)
    table = RatingTable(names, rated, prior, pins=_pins(anchor, names), built_ins=built_ins, pool=pool)
    return table, present


def _unwanted_by_reason(scores: Array, flags: GameFlags, name_of: Mapping[int, str]) -> dict[str, Array]:
    """Find the games to leave out of the ratings, for each reason.

    Args:
        scores: Shape [games], with dtype `games.SCORES`.
        flags: The kinds of game that count.
        name_of: The entrants' names, keyed by id.

    Returns:
        A boolean mask of shape [games] for each possible key of `Standings.left_out`.
    """
    unwanted = {word: scores["kind"] & (kind & ~flags) != 0 for word, kind in INCLUDABLE.items()}
    is_unrated = scores["kind"] & GameFlags.UNRATED != 0
    unwanted = {word: mask & ~is_unrated for word, mask in unwanted.items()} | {"unrated": is_unrated}
    unknown = [number for number, name in name_of.items() if name == entrants.UNKNOWN]
    unwanted["unnamed"] = (
        (scores["doctor"] == scores["plague"]) | np.isin(scores["doctor"], unknown) | np.isin(scores["plague"], unknown)
    )
    return unwanted


def _pins(anchors: Anchors | None, names: list[str]) -> dict[str, float]:
    """Parse the anchor option, whose items are `NAME` (for 0 Elo) or `NAME=ELO`, into a dict from name to Elo.

    An item that equals one of the rated `names` is taken as a name, even if it contains `=`.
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
        raise UsageError(f"of several anchors, only one may omit its Elo; give each as {option('anchor', 'NAME=ELO')}")
    return at_zero | pins


def describe_left_out(left_out: dict[str, int], spell: Callable[[str, str], str]) -> str:
    """Describe the games that were left out of the ratings, or return an empty string if there are none.

    Args:
        left_out: The counts by reason, from `Standings.left_out`.
        spell: Formats an option's name and value for the user, such as `--include people`.
    """
    kinds = {
        "people": "played by people",
        "played-setup": "with a played set-up",
        "unrated": "begun from another game's position, or played by a half-written checkpoint",
        "unnamed": "without two different named players",
    }
    return "; ".join(
        f"left out {plural(count, 'game')} {kinds[word]}"
        + (f" ({spell('include', word)})" if word in INCLUDABLE else "")
        for word, count in left_out.items()
    )


def _numbered(ids: Array) -> tuple[Array, Array]:
    """Renumber integer ids from 0, as `np.unique(ids, return_inverse=True)` does, but faster for small ids.

    Args:
        ids: Shape [n], int.

    Returns:
        The distinct ids in increasing order (shape [k]), and the index of each id among them (shape [n]).
    """
    lowest = ids.min()
    is_present = np.bincount(ids - lowest) > 0
    return np.flatnonzero(is_present) + lowest, (np.cumsum(is_present) - 1)[ids - lowest]


def first_occurrences(scores: Array) -> Array:
    """Find the first occurrence of each distinct game. Games are identical if entrants, set-up and actions all match.

    Args:
        scores: Shape [games], with dtype `games.SCORES`.

    Returns:
        Shape [games], bool. False for a repeat.
    """
    seats = (scores["doctor"] << 32 | scores["plague"]).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    is_first = np.zeros(len(scores), bool)
    is_first[np.unique(scores["play"].astype(np.uint64) ^ seats, return_index=True)[1]] = True
    return is_first
