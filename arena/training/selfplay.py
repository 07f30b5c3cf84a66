"""`arena selfplay`: generates training data by having an entrant play itself, locally or on a cluster."""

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
from arena.training.selfplay_execution import play_locally, play_on_cluster
from players.learning.data.rows import Rows, RowWriter
from players.learning.selfplay.data_games import DataGames, NumberedRows
from players.learning.selfplay.unfinished import SelfPlayTerms, UnfinishedFile, open_unfinished
from referee.rules.state import Array
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import option


@dataclass(frozen=True)
class SelfPlayData(Result):
    """Training data from self-play games, with one row for each of N decisions.

    Each array is available as an attribute, by indexing, as in `data["policy"]`, and through `arrays`. If the data was
    written to a file, the arrays are read from it on first use. See docs/own-network.md for examples.

    Attributes:
        games: The number of games.
        positions: The number of rows, N.
        seed: The random seed that determines the games.
        out: The path of the output file, or None if the data is only in memory.
        observations: uint8 [N, 809]. The positions.
        policy: float32 [N, 61]. The search policy. Each row sums to 1.
        legal: bool [N, 61]. The legal-action masks.
        outcome: float32 [N]. The game's result for the side to move: 1, 0 or −1.
        value: float32 [N]. The search's value for the side to move, from −1 to 1.
        game: int64 [N]. The number of the game that each row comes from.
    """

    games: int
    positions: int
    seed: int
    out: str | None
    _source: ClassVar[Rows | Path]

    @cached_property
    def arrays(self) -> Rows:
        """All the arrays, keyed by name.

        Raises:
            ArenaError: If the data was written to a .bin file, which does not store all the arrays.
        """
        if not isinstance(self._source, Path):
            return self._source
        if self._source.suffix.lower() != ".npz":
            raise ArenaError(
                f"a .bin file cannot be read back as arrays; write a .npz file, or leave out {option('out')}"
            )
        with np.load(self._source) as archive:
            return dict(archive)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    @property
    def inputs(self) -> Array:
        """The positions in the requested input encoding: float32 [N, planes, height, width], or [N, 809] by default."""
        return self.arrays.get("inputs", self["observations"]).astype(np.float32, copy=False)

    observations = property(lambda self: self["observations"])
    policy = property(lambda self: self["policy"])
    legal = property(lambda self: self["legal"])
    outcome = property(lambda self: self["outcome"])
    value = property(lambda self: self["value"])
    game = property(lambda self: self["game"])


def run_selfplay(context: Context, name: str, options: SelfPlayOptions) -> SelfPlayData:
    """Have the entrant `name` play itself, and return the training data.

    If an interrupted call with the same settings left games for the file `options["out"]`, only the missing games are
    played. Games left by a call with other settings are discarded if `options["force"]` is set.

    Raises:
        UsageError: If the entrant does not search, or an option does not apply to the entrant or the file format.
        ArenaError: If the file cannot be written, or has unfinished games with other settings and `force` is not set.
    """
    count, out, seed = options["games"], optional_path(options["out"]), options["seed"]
    entrant = roster.resolve(context.store, name)
    if entrant.agent is None or not entrant.agent.is_search:
        raise UsageError(f"{name!r} has no search to learn from; name a network, mcts-N, alphabeta-N or expert")
    agent = entrant.agent if options["sims"] is None else entrant.agent.with_sims(options["sims"])
    if agent is None:
        raise UsageError(f"{name!r} uses alpha-beta search, which has no simulations; leave out {option('sims')}")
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
        raise ArenaError(f"cannot write {out} ({one_line(error)}); repeat the command to resume") from None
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
    """Play the games numbered from 0 to `count` − 1 that are not in `done`, and pass them to `keep` as they finish.

    `positions` is the number of rows in the games already done, for the progress display.
    """
    if not (missing := count - len(done)):
        return
    play = play_on_cluster if context.settings["cluster"] else play_locally
    # `filterfalse` is used because threads can share it, which they cannot do with a generator.
    numbers, played = filterfalse(done.__contains__, range(count)), 0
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
    """Resume the games of an interrupted call if its settings match, or else start anew. Return the settings to use.

    Raises:
        ArenaError: If games with other settings exist, and `force` is not set.
    """
    if earlier := unfinished.request:
        kept = plural(len(unfinished.numbers), "game")
        if (difference := _difference(earlier, request, max(unfinished.numbers), count)) is None:
            emit(Notice(f"Resuming from the {kept} that an interrupted call left in {unfinished.folder}."))
            return earlier
        if not force:
            raise ArenaError(
                f"{unfinished.folder} holds {kept} from an interrupted call {difference}; "
                f"repeat that call to finish it, give another {option('out')}, "
                f"or discard the games with {option('force')}"
            )
    unfinished.start_anew(request)
    return request


def _difference(earlier: SelfPlayTerms, request: SelfPlayTerms, last_number: int, count: int) -> str | None:
    """Describe how an interrupted call's settings differ from `request`, or return None if the call can be resumed.

    Seeds count as equal if both were chosen at random. `last_number` is the highest number among the games already
    played, and must be below `count`, the number of games requested.
    """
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
    """After an interrupt or a failure, write the finished games to `out`, and add a note about that to `error`."""
    if not unfinished.numbers:
        return
    try:
        writer, earlier = unfinished.write_file(is_complete=False)
    except (ArenaError, OSError):  # For example, the disk is full. Report the original error instead.
        error.add_note(f"{unfinished.folder} has the games that were finished; repeat the command to resume.")
        return
    if earlier:
        error.add_note(f"The existing file was renamed to {earlier}.")
    error.add_note(f"{out} has the {writer.games:,} games that were finished; repeat the command to resume.")
