"""Bringing all of another database into this one, in one transaction."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from arena.entrants.in_use import check_tournaments_idle
from arena.errors import UsageError
from arena.events import Emit, ProgressReporter
from arena.housekeeping.merge_entrants import EntrantMerger, MergeOptions
from arena.housekeeping.merge_runs import copy_checkpoint, free_names, merge_runs
from arena.results import Result
from records import entrants, games, tournaments
from records.sgf.writer import with_names
from records.store import Store, open_snapshot
from records.tournaments import Tournament
from referee.runtime.wording import option

_AS_THEY_ARE = (
    "number",
    "kind",
    "winner",
    "reason",
    "turns",
    "doctor_seed",
    "plague_seed",
    "setup",
    "setup_key",
    "play_key",
    "device",
)


@dataclass(frozen=True)
class MergeResult(Result):
    """What a merge added. `known` counts the games that were here already, or whose fixture was."""

    entrants: list[str]
    tournaments: list[str]
    runs: list[str]
    games: int
    known: int
    entrant_names: dict[str, str]
    """The entrants that have another name here, by their name there."""
    tournament_names: dict[str, str]


def parse_names(given: Mapping[str, str] | Iterable[str] | str) -> dict[str, str]:
    """From a dict, or from texts like `OLD=NEW`."""
    if isinstance(given, Mapping):
        return dict(given)
    pairs = [text.partition("=") for text in ([given] if isinstance(given, str) else given)]
    if wrong := ["".join(parts) for parts in pairs if not all(parts)]:
        raise UsageError(f"{option('map')} takes OLD=NEW, not {wrong[0]!r}")
    return {old: new for old, _, new in pairs}


def merge(
    store: Store, path: Path, names: Mapping[str, str] | Iterable[str], prefix: str | None, trust: bool, emit: Emit
) -> MergeResult:
    if path.exists() and path.samefile(store.path):
        raise UsageError(f"{path} is this database itself; name another")
    with open_snapshot(path) as source:
        players, new_files = EntrantMerger(store, source, MergeOptions(parse_names(names), prefix, trust), emit), []
        try:
            with store.transaction():
                players.run()
                copier = _GameCopier(store, source, players.names)
                with ProgressReporter(emit, "merge") as progress:
                    for tournament in tournaments.every_tournament(source):
                        copier.copy_tournament(tournament, progress)
                copier.copy_puzzle_scores()
                merged_runs, checkpoints = merge_runs(store, source, players.names, trust)
                for here in (here for here in checkpoints if not here.exists()):
                    new_files.append(here)
                    copy_checkpoint(checkpoints[here], here)
        except BaseException:
            for file in (*players.new_files, *new_files):
                file.unlink(missing_ok=True)
            raise
        # One that replaces ours waits until now. If that is interrupted, the run goes on from our own earlier one.
        for here in checkpoints.keys() - new_files:
            copy_checkpoint(checkpoints[here], here)
    changed = ({old: new for old, new in names.items() if old != new} for names in (players.names, copier.names))
    return MergeResult(players.added, copier.added, merged_runs, copier.games, copier.known, *changed)


class _GameCopier:
    """Copies tournaments with their games. `names` has each one's name here, and `added` those that are new."""

    def __init__(self, store: Store, source: Store, entrant_names: Mapping[str, str]) -> None:
        self._store, self._source, self._entrant_names = store, source, entrant_names
        self._names = {entrants.id_of(source, old): new for old, new in entrant_names.items()}
        self._ids = {old: entrants.id_of(store, new) for old, new in self._names.items()}
        self._renamed = {entrants.id_of(source, old) for old, new in entrant_names.items() if old != new}
        self._families = {old: games.family_id(store, name) for old, name in games.family_names(source).items()}
        self._total = games.count(source, games.Filter())
        self._ours = {each.name: each for each in tournaments.every_tournament(store)}
        self._their_names = {each.name for each in tournaments.every_tournament(source)}
        self.names: dict[str, str] = {}
        self.added: list[str] = []
        self.games = self.known = 0

    def copy_tournament(self, theirs: Tournament, progress: ProgressReporter) -> None:
        name = self.names[theirs.name] = self._place(theirs)
        there, here = tournaments.id_of(self._source, theirs.name), tournaments.id_of(self._store, name)
        self._copy_games(there, here, {"EV": name} if name != theirs.name else {}, progress)
        self._copy_faults(there, here)
        for entrant, seconds, turns in self._source.execute(
            "SELECT entrant, seconds, turns FROM cpu_times WHERE tournament = ?", [there]
        ):
            row = {"tournament": here, "entrant": self._ids[entrant], "seconds": seconds, "turns": turns}
            self._store.insert("cpu_times", row)

    def copy_puzzle_scores(self) -> None:
        for entrant, solved, total in self._source.execute("SELECT entrant, solved, total FROM puzzle_scores"):
            self._store.insert("puzzle_scores", {"entrant": self._ids[entrant], "solved": solved, "total": total})

    def _place(self, theirs: Tournament) -> str:
        """Find the same tournament here, or make it. One with no terms only holds games, and joins any of its name."""
        ours = self._ours
        names, taken = {theirs.name, *theirs.former_names}, set(self.names.values())
        same = [
            each
            for each in sorted(ours.values(), key=lambda each: each.name != theirs.name)
            if each.name not in taken
            and (
                (each.terms == theirs.terms and not names.isdisjoint((each.name, *each.former_names)))
                or (each.name == theirs.name and None in (each.seed, theirs.seed))
            )
        ]
        arriving = replace(theirs, plan=theirs.plan and theirs.plan.renamed(self._entrant_names))
        if same:
            check_tournaments_idle(self._store, [(known := same[0]).name])
            last_played = max(filter(None, (known.last_played, theirs.last_played)), default=None)
            merged = (
                replace(arriving, name=known.name, former_names=known.former_names) if known.seed is None else known
            )
            merged = replace(merged, last_played=last_played, plan=merged.plan or arriving.plan)
        else:
            # It leaves free the names of the others that are still to come.
            others = self._their_names - {theirs.name}
            name = next(name for name in free_names(theirs.name) if name not in ours and name not in others)
            former_names = (*theirs.former_names, *[theirs.name] * (name != theirs.name))
            merged = replace(arriving, name=name, former_names=former_names)
            self.added.append(name)
        tournaments.save(self._store, merged)
        ours[merged.name] = merged
        return merged.name

    def _copy_games(self, there: int, here: int, event: dict[str, str], progress: ProgressReporter) -> None:
        """A game is known by its players, seeds and actions. One that was imported here now fills its fixture."""
        identity = "doctor, plague, doctor_seed, plague_seed, play_key"
        known: dict[int, list[int]] = {}
        for game, *facts in self._store.execute(f"SELECT id, {identity} FROM games WHERE tournament = ?", [here]):
            known.setdefault(hash(tuple(facts)), []).append(game)
        rows = self._source.execute(
            f"SELECT doctor, plague, family, sgf, {', '.join(_AS_THEY_ARE)} FROM games JOIN sgfs ON game = id"
            " WHERE id IN (SELECT id FROM games WHERE tournament = ?) ORDER BY id",
            [there],
        )
        for doctor, plague, family, sgf, *values in rows:
            row = dict(zip(_AS_THEY_ARE, values, strict=True))
            row |= {"tournament": here, "doctor": self._ids[doctor], "plague": self._ids[plague]}
            if same := known.get(hash(tuple(row[column] for column in identity.split(", ")))):
                self._store.execute(
                    "UPDATE OR IGNORE games SET number = ? WHERE id = ? AND number IS NULL", [row["number"], same.pop()]
                )
                self.known += 1
            elif (game := self._store.insert("games", row | {"family": self._families.get(family)})) is None:
                self.known += 1
            else:
                if event or not self._renamed.isdisjoint((doctor, plague)):
                    sgf = with_names(sgf, event | {"PW": self._names[doctor], "PB": self._names[plague]})
                self._store.insert("sgfs", {"game": game, "sgf": sgf})
                self.games += 1
            progress.update(self.games + self.known, self._total)

    def _copy_faults(self, there: int, here: int) -> None:
        columns = ("entrant", "voids", "withdrawn", "cause", "time")
        query = f"SELECT {', '.join(columns)} FROM faults WHERE tournament = ? ORDER BY id"
        theirs = Counter((self._ids.get(entrant), *rest) for entrant, *rest in self._source.execute(query, [there]))
        for fault in (theirs - Counter(self._store.execute(query, [here]))).elements():
            self._store.insert("faults", dict(zip(columns, fault, strict=True)) | {"tournament": here})
