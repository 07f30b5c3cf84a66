"""The `merge` command: copying the contents of another database into this one, in one transaction."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Emit, ProgressReporter
from arena.base.results import Result
from arena.entrants.in_use import check_tournaments_idle
from arena.entrants.keys import renew_missing_secrets
from arena.housekeeping.merge_entrants import EntrantMerger
from arena.housekeeping.merge_runs import RunMerger
from arena.housekeeping.options import MergeOptions
from records.db import games, tournaments
from records.db.database import Store
from records.db.entrants import free_name
from records.db.tournaments import Tournament
from records.transfer.copying import RowCopier
from records.transfer.snapshot import open_snapshot


@dataclass(frozen=True)
class MergeResult(Result):
    """The result of a merge.

    Attributes:
        entrants: The names of the entrants that were added.
        tournaments: The names of the tournaments that were added.
        runs: The names of the training runs that were added or extended.
        games: The number of games that were added.
        known: The number of games that this database already had.
        entrant_names: Maps the other database's name to this database's, for each entrant whose names differ.
        tournament_names: The same mapping for tournaments.
    """

    entrants: list[str]
    tournaments: list[str]
    runs: list[str]
    games: int
    known: int
    entrant_names: dict[str, str]
    tournament_names: dict[str, str]


def merge(context: Context, path: Path, options: MergeOptions) -> MergeResult:
    """Add the entrants, tournaments, games and training runs of the database at `path` to the context's database.

    Raises:
        ArenaError: If entrant names clash, weights are missing, or an affected tournament or training run is in
            progress. Nothing is merged then.
    """
    store = context.store
    if path.exists() and path.samefile(store.path):
        raise UsageError(f"{path} is this database itself; give the path of a different database to merge in")
    # Keep temporary data in memory, so that only the snapshot can fill the temporary folder.
    store.execute("PRAGMA temp_store = MEMORY")
    with open_snapshot(path, store.warn) as snapshot, store.transaction():
        source = snapshot.store
        players, runs = EntrantMerger(context, source, options), RunMerger(store, snapshot, options["trust"])
        players.merge(runs)
        entrant_names = {old: new[0] for old, new in players.names.items()}
        earlier = set(tournaments.names(store))
        tournament_names = _match_tournaments(store, tournaments.every_tournament(source), entrant_names)
        copier = RowCopier(store, source, players.names)
        total = games.count(source, games.Filter())
        added, known = _copy_tournaments(copier, tournament_names, total, context.emit)
        copier.copy_puzzle_scores()
        runs.merge(players.names)
    renew_missing_secrets(store)
    for file in runs.replaced_files:
        file.unlink(missing_ok=True)
    return MergeResult(
        entrants=players.added,
        tournaments=[name for name in tournament_names.values() if name not in earlier],
        runs=runs.merged,
        games=added,
        known=known,
        entrant_names={old: new for old, new in entrant_names.items() if old != new},
        tournament_names={old: new for old, new in tournament_names.items() if old != new},
    )


def _copy_tournaments(copier: RowCopier, names: Mapping[str, str], total: int, emit: Emit) -> tuple[int, int]:
    """Copy the tournaments' games, records of process failures, and CPU times.

    Return the number of new games, and the number that the destination already had.
    """
    tally: Counter[bool] = Counter()
    with ProgressReporter(emit, "merge") as progress:
        for their_name, name in names.items():
            for is_new in copier.copy_games(their_name, name):
                tally[is_new] += 1
                progress.update(tally.total(), total)
            copier.copy_faults_and_times(their_name, name)
    return tally[True], tally[False]


def _match_tournaments(store: Store, arriving: list[Tournament], entrant_names: Mapping[str, str]) -> dict[str, str]:
    """Match or create each source tournament in `store`, and return a mapping from source to destination names."""
    unmatched, names = tournaments.every_tournament(store), {}
    taken = {each.name for each in unmatched}
    for theirs in arriving:
        merged = replace(theirs, plan=theirs.plan and theirs.plan.renamed(entrant_names))
        same = [ours for ours in unmatched if _is_same(ours, theirs)]
        if same:
            unmatched.remove(ours := min(same, key=lambda ours: ours.name != theirs.name))
            check_tournaments_idle(store, [ours.name])
            merged = _combined(ours, merged)
        else:
            # Avoid the names of the other source tournaments too, so that they can keep their names.
            others = {each.name for each in arriving} - {theirs.name}
            name = free_name(theirs.name, taken | others)
            merged = replace(
                merged, name=name, former_names=theirs.former_names if name == theirs.name else theirs.names
            )
        tournaments.save(store, merged)
        taken.add(merged.name)
        names[theirs.name] = merged.name
    return names


def _is_same(ours: Tournament, theirs: Tournament) -> bool:
    """Return whether two tournaments from different databases are the same tournament.

    They must have the same seed, starting positions and sequential-test bounds, if any, and share a current or former
    name. A tournament with no seed is just a named collection of games, and matches any tournament with that name.
    """
    if ours.name == theirs.name and None in (ours.seed, theirs.seed):
        return True
    return ours.terms == theirs.terms and not set(ours.names).isdisjoint(theirs.names)


def _combined(ours: Tournament, theirs: Tournament) -> Tournament:
    """Combine the two databases' records of one tournament.

    The destination's record (`ours`) supplies the name. It also supplies the seed, starting positions and
    sequential-test bounds, unless it has no seed.
    """
    merged = replace(theirs, name=ours.name, former_names=ours.former_names) if ours.seed is None else ours
    last_played = max(filter(None, (ours.last_played, theirs.last_played)), default=None)
    return replace(merged, last_played=last_played, plan=merged.plan or theirs.plan)
