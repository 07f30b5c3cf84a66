"""`arena selfplay`: having an entrant play itself, here or on a cluster, and collecting the rows."""

from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from arena.defaults import seed_or_drawn
from arena.entrants import roster
from arena.errors import UsageError
from arena.events import Emit, ProgressReporter
from arena.execution.types import RunOptions
from arena.results import NOT_IN_JSON, Result
from arena.text import plural
from arena.training.selfplay_runs import play_here, play_on_cluster
from players.agents.specs import AlphaBetaSpec, SearchSpec
from players.training.data_games import DataGames
from players.training.rows import Rows, RowWriter, writing_rows
from records.store import Store
from referee.errors import ArenaError
from referee.rules.state import Array
from referee.runtime.wording import option


@dataclass(frozen=True)
class SelfPlayData(Result):
    """Games of self-play, with a row for each of their `positions` in each array. docs/own-network.md describes those.

    The arrays are attributes, and also items of `arrays`. Those of a file are read from it on first use.
    """

    games: int
    positions: int
    seed: int
    out: str | None
    _source: Rows | Path = field(metadata=NOT_IN_JSON, repr=False, compare=False)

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

    observations = property(lambda self: self["observations"])
    policy = property(lambda self: self["policy"])
    legal = property(lambda self: self["legal"])
    outcome = property(lambda self: self["outcome"])
    value = property(lambda self: self["value"])
    game = property(lambda self: self["game"])


def run_selfplay(
    store: Store | None,
    name: str,
    count: int,
    out: Path | None,
    sims: int | None,
    seed: int | None,
    openings: str | None,
    options: RunOptions,
    emit: Emit,
) -> SelfPlayData:
    entrant = roster.resolve(store, name)
    if not isinstance(agent := entrant.agent, SearchSpec | AlphaBetaSpec):
        raise UsageError(f"{name!r} has no search to learn from; name a network, mcts-N, alphabeta-N or expert")
    if sims is not None:
        if not isinstance(agent, SearchSpec):
            raise UsageError(f"{name!r} searches positions, not simulations; leave out {option('sims')}")
        agent = msgspec.structs.replace(agent, sims=sims)
    games = DataGames(agent, seed_or_drawn(seed), openings == "balanced")
    play = play_on_cluster if options.cluster else play_here
    with (
        writing_rows(out) if out else nullcontext(RowWriter()) as writer,
        ProgressReporter(emit, "selfplay") as progress,
        closing(play(entrant, games, count, options, emit)) as batches,
    ):
        # Games are written in the order of their numbers, so that a seed gives one file however they were shared out.
        early: dict[int, Rows] = {}
        positions = 0
        try:
            for finished in batches:
                early |= finished
                positions += sum(len(rows["game"]) for rows in finished.values())
                while writer.games in early:
                    writer.add(early.pop(writer.games))
                progress.update(writer.games + len(early), count, plural(positions, "position"))
        finally:
            for number in sorted(early):
                writer.add(early[number])
    source = out.absolute() if out else writer.arrays()
    return SelfPlayData(writer.games, writer.positions, games.seed, str(out) if out else None, source)
