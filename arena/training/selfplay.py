"""`arena selfplay`: having an entrant play itself, here or on a cluster, and collecting the rows."""

from collections.abc import Callable, Set
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import ClassVar

import numpy as np

from arena.base.context import Context
from arena.base.defaults import seed_or_drawn
from arena.base.errors import UsageError
from arena.base.events import Emit, Notice, ProgressReporter
from arena.base.option_types import optional_path
from arena.base.results import Result
from arena.base.text import plural
from arena.entrants import roster
from arena.execution.types import ResolvedEntrant
from arena.training.options import SelfPlayOptions
from arena.training.selfplay_runs import play_here, play_on_cluster
from players.learning.data.rows import Rows, RowWriter
from players.learning.selfplay.data_games import DataGames, NumberedRows
from players.learning.selfplay.unfinished import SelfPlayTerms, UnfinishedFile, open_unfinished
from referee.rules.state import Array
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import option


@dataclass(frozen=True)
class SelfPlayData(Result):
    """Games of self-play, with a row for each of their `positions` in each array. docs/own-network.md describes those.

    The arrays are attributes, and also items of `arrays`. Those of a file are read from it on first use.
    """

    games: int
    positions: int
    seed: int
    out: str | None
    _source: ClassVar[Rows | Path]

    @cached_property
    def arrays(self) -> Rows:
        if not isinstance(self._source, Path):
            return self._source
        if self._source.suffix.lower() != ".npz":
            raise ArenaError(f"a .bin file lacks some of the arrays; write .npz, or leave out {option('out')}")
        with np.load(self._source) as archive:
            return dict(archive)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    @property
    def inputs(self) -> Array:
        """The positions in the encoding that was asked for, as float32."""
        return self.arrays.get("inputs", self["observations"]).astype(np.float32, copy=False)

    observations = property(lambda self: self["observations"])
    policy = property(lambda self: self["policy"])
    legal = property(lambda self: self["legal"])
    outcome = property(lambda self: self["outcome"])
    value = property(lambda self: self["value"])
    game = property(lambda self: self["game"])


def run_selfplay(context: Context, name: str, options: SelfPlayOptions) -> SelfPlayData:
    """Play the games, going on from any that a stopped run left for `out`. `force` drops another request's."""
    count, out, seed = options["games"], optional_path(options["out"]), options["seed"]
    entrant = roster.resolve(context.store, name)
    if entrant.agent is None or not entrant.agent.is_search:
        raise UsageError(f"{name!r} has no search to learn from; name a network, mcts-N, alphabeta-N or expert")
    agent = entrant.agent if options["sims"] is None else entrant.agent.with_sims(options["sims"])
    if agent is None:
        raise UsageError(f"{name!r} searches positions, not simulations; leave out {option('sims')}")
    entrant, inputs = replace(entrant, agent=agent), options["inputs"] or "observation"
    games = DataGames(agent, seed_or_drawn(seed), options["openings"] == "balanced", inputs)
    if out is None:
        return _play_into_memory(context, entrant, games, count)
    if inputs != "observation" and out.suffix.lower() != ".npz":
        raise UsageError(f"a .bin file holds only the observation; write .npz, or leave out {option('inputs')}")
    request = SelfPlayTerms(name, games.agent_hash(), games.is_balanced, games.seed, seed is None, inputs)
    try:
        with open_unfinished(out) as unfinished:
            games = replace(
                games, seed=_begin_or_resume(unfinished, request, count, options["force"], context.emit).seed
            )
            try:
                _play(context, entrant, games, count, unfinished.numbers, unfinished.positions, unfinished.add)
            except BaseException as error:
                _write_games_so_far(unfinished, out, error)
                raise
            writer, _ = unfinished.write_file(is_complete=True)
            unfinished.remove()
    except OSError as error:
        raise ArenaError(f"cannot write {out} ({one_line(error)}); the same command goes on from here") from None
    return SelfPlayData(writer.games, writer.positions, games.seed, str(out)).carrying(_source=out.absolute())


def _play_into_memory(context: Context, entrant: ResolvedEntrant, games: DataGames, count: int) -> SelfPlayData:
    finished, writer = dict[int, Rows](), RowWriter(games.inputs)
    _play(context, entrant, games, count, set(), 0, finished.update)
    for number in range(count):
        writer.add(finished[number])
    return SelfPlayData(writer.games, writer.positions, games.seed, None).carrying(_source=writer.arrays())


def _play(
    context: Context,
    entrant: ResolvedEntrant,
    games: DataGames,
    count: int,
    done: Set[int],
    positions: int,
    keep: Callable[[list[NumberedRows]], None],
) -> None:
    """Play the games below `count` that are not `done`, and hand them to `keep` as they end."""
    if not (missing := count - len(done)):
        return
    play = play_on_cluster if context.settings["cluster"] else play_here
    numbers, played = filterfalse(done.__contains__, range(count)), 0  # Unlike a generator, threads can share it.
    with (
        ProgressReporter(context.emit, "selfplay") as progress,
        closing(play(entrant, games, numbers, missing, context.settings, context.emit)) as batches,
    ):
        for batch in batches:
            keep(batch)
            played += len(batch)
            positions += sum(len(rows["game"]) for _, rows in batch)
            progress.update(played, missing, plural(positions, "position"))


def _begin_or_resume(
    unfinished: UnfinishedFile, request: SelfPlayTerms, count: int, force: bool, emit: Emit
) -> SelfPlayTerms:
    """The request to carry out: that of the games left by a stopped run, if it is the same one."""
    if earlier := unfinished.request:
        kept = plural(len(unfinished.numbers), "game")
        if (difference := _difference(earlier, request, max(unfinished.numbers), count)) is None:
            emit(Notice(f"Going on from the {kept} that a stopped run left in {unfinished.folder}."))
            return earlier
        if not force:
            raise ArenaError(
                f"{unfinished.folder} holds {kept} of a stopped run {difference}; repeat that run to finish it, "
                f"give another {option('out')}, or drop them with {option('force')}"
            )
    unfinished.start_anew(request)
    return request


def _difference(earlier: SelfPlayTerms, request: SelfPlayTerms, last_number: int, count: int) -> str | None:
    """How a stopped run differs from this request, if it does. Two runs that were given no seed count as the same."""
    if earlier.agent_hash != request.agent_hash:
        return f"by {earlier.name!r}" + (" with other weights or settings" if earlier.name == request.name else "")
    if earlier.is_balanced != request.is_balanced:
        return f"with {option('openings', 'balanced' if earlier.is_balanced else 'dealt')}"
    if earlier.inputs != request.inputs:
        return f"with {option('inputs', earlier.inputs)}"
    if earlier.seed != request.seed and not (earlier.is_seed_drawn and request.is_seed_drawn):
        return f"with {option('seed', earlier.seed)}"
    if last_number >= count:
        return f"with {option('games', last_number + 1)} or more"
    return None


def _write_games_so_far(unfinished: UnfinishedFile, out: Path, error: BaseException) -> None:
    """After an interrupt or a failure, write the file from the finished games, and say so in a note on the error."""
    if not unfinished.numbers:
        return
    try:
        writer, earlier = unfinished.write_file(is_complete=False)
    except (ArenaError, OSError):  # As on a full disk. The first error is the one to report.
        error.add_note(f"{unfinished.folder} has the games that were finished; the same command goes on from them.")
        return
    if earlier:
        error.add_note(f"The file that was there before is now {earlier}.")
    error.add_note(f"{out} has the {writer.games:,} games that were finished; the same command goes on from them.")
