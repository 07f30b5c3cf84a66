"""`Arena`: one method for each job. A method checks its arguments, opens the database, and calls the job's package."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import records
from arena import (
    bench as benchmarks,
    defaults,
    entrants,
    external,
    games as game_jobs,
    human,
    ratings,
    scheduler,
    training,
    web,
)
from arena.arguments import (
    Names,
    Paths,
    StrPath,
    as_names,
    as_paths,
    checked,
    game_filter,
    new_name,
    text,
    whole,
    with_suffix,
)
from arena.calls import Calls
from arena.errors import UsageError
from arena.events import Emit, Registered
from arena.execution.types import RunOptions
from arena.puzzle_tools import PuzzleTools
from arena.setup_tools import SetupTools
from records import games as stored_games
from referee.runtime.wording import option


class Arena:
    """A database of entrants and games, and everything that can be done with it.

    Each method has its command's name, and its keywords are the command's flags. It returns a frozen result whose
    attributes are the keys of the command's JSON, and raises `ArenaError` when it fails. Nothing is printed.

    Args:
        db: The database, by default `$ARENA_DB` or `arena.db`. The first call that stores something creates it.
        on_event: Is given each `Event`. Methods that take long accept one of their own too.
        progress: Whether to show a progress bar on standard error. Those methods can override it.
    """

    def __init__(self, db: StrPath | None = None, *, on_event: Emit | None = None, progress: bool = False) -> None:
        self.path = Path(db or os.environ.get("ARENA_DB") or "arena.db").absolute()
        self._calls = Calls(self.path, on_event, progress)
        self.setups = SetupTools(self._calls)
        self.puzzles = PuzzleTools(self._calls)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        """No connection or process outlives the call that made it, so there is nothing to close."""

    def __repr__(self) -> str:
        return f"Arena({str(self.path)!r})"

    # Entrants

    @checked()
    def register(
        self,
        model: StrPath | None = None,
        *,
        name: str | None = None,
        generation: int | None = None,
        sims: int = defaults.SIMS,
        precision: str = "fp32",
        gated: bool = False,
        trust: bool = False,
        key: str | None = None,
        command: str | Sequence[str] | None = None,
        remote: bool = False,
        tcp: bool = False,
        ports: tuple[int, int] | None = None,
    ) -> entrants.Registration:
        """Make an entrant of one checkpoint, or else of a `command`, a `remote` player or a pair of `tcp` clients."""
        options = entrants.RegisterOptions(name, generation, sims, precision, gated, trust, key)
        if [model is not None, command is not None, remote, tcp].count(True) != 1:
            others = f"{option('command')}, {option('remote', True)} and {option('tcp', True)}"
            raise UsageError(f"give a checkpoint, or one of {others}")
        if ports and not tcp:
            raise UsageError(f"{option('ports')} goes with {option('tcp', True)}")
        program = entrants.describe_program(options, command, tcp, ports) if model is None else None
        with self._calls.job("create") as (store, emit):
            if program:
                registration = entrants.register_program(store, *program)
            else:
                registration = entrants.register_file(store, entrants.only_checkpoint(model), options)
            emit(Registered(registration))
        return registration

    @checked()
    def register_all(
        self,
        *paths: StrPath,
        name: str | None = None,
        generation: int | None = None,
        sims: int = defaults.SIMS,
        precision: str = "fp32",
        gated: bool = False,
        trust: bool = False,
        key: str | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> list[entrants.Registration]:
        """Register every checkpoint in these files and folders. One that is refused gives a `Notice`, not an error."""
        options = entrants.RegisterOptions(name, generation, sims, precision, gated, trust, key)
        with self._calls.events(on_event, progress) as emit:
            files = entrants.find_checkpoints(as_paths(paths), options, emit)
        with self._calls.job("create", on_event, progress) as (store, emit):
            return entrants.register_each(store, files, options, emit)

    @checked()
    def players(self, *, builtins: bool = False) -> list[entrants.PlayerInfo]:
        """The registered entrants. With `builtins`, also the built-ins and copies that have played."""
        if not self.path.exists():
            return []
        with self._calls.job("read") as (store, _):
            return entrants.list_players(store, builtins)

    @checked()
    def retire(self, *names: str, undo: bool = False) -> list[entrants.PlayerInfo]:
        """Leave these entrants out of tournaments that name nobody, and return them. Their games stay."""
        with self._calls.job("write") as (store, _):
            entrants.set_retired(store, names, not undo)
            return [player for player in entrants.list_players(store) if player.name in names]

    # Playing

    @checked()
    def tournament(
        self,
        *names: str,
        name: str = "league",
        gauntlet: Names = (),
        resume: bool = False,
        pairs: int | None = None,
        seed: int | None = None,
        openings: str | None = None,
        setups: Paths = (),
        play_setup: bool = False,
        target_error: float | None = None,
        workers: int | None = None,
        device: str = "auto",
        stall_timeout: float = defaults.STALL_TIMEOUT,
        turn_time: float | None = None,
        listen: str | None = None,
        curve: bool = False,
        cluster: str | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> scheduler.TournamentResult:
        """Play the games that a round-robin still lacks. With no names: all who are not retired, and the yardsticks.

        With `resume`, play exactly what was last asked of the tournament `name`.
        """
        if resume and (names or gauntlet or pairs or target_error):
            raise UsageError(f"{option('resume', True)} plays what was last asked, so it takes no entrants or amounts")
        options = RunOptions(workers, device, stall_timeout, listen=listen, curve=curve, cluster=cluster)
        self._check_names(*names, *set(as_names(gauntlet)).difference(names))
        with self._calls.job("write" if resume else "create", on_event, progress) as (store, emit):
            positions = game_jobs.read_setups(as_paths(setups), emit) if setups else None
            spec = scheduler.TournamentSpec(name, seed, positions, play_setup, openings=openings)
            if resume:
                return scheduler.resume(store, spec, turn_time, options, emit)
            plan = scheduler.plan_tournament(store, names, as_names(gauntlet), pairs, target_error, turn_time)
            return scheduler.run_tournament(store, spec, plan, options, emit)

    @checked()
    def match(
        self,
        first: str,
        second: str,
        *,
        sprt: tuple[float, float] | None = None,
        alpha: float = 0.05,
        beta: float = 0.05,
        normalized: bool = False,
        equal_time: bool = False,
        name: str | None = None,
        pairs: int | None = None,
        seed: int | None = None,
        openings: str | None = None,
        setups: Paths = (),
        play_setup: bool = False,
        target_error: float | None = None,
        workers: int | None = None,
        device: str = "auto",
        stall_timeout: float = defaults.STALL_TIMEOUT,
        turn_time: float | None = None,
        listen: str | None = None,
        curve: bool = False,
        cluster: str | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> scheduler.MatchResult:
        """Find out whether `first` is better.

        `sprt=(0, 35)` stops once a test decides between those Elo differences.
        """
        bounds = scheduler.sprt_bounds(sprt, alpha, beta, normalized, target_error)
        name = name or scheduler.match_name(first, second, seed, play_setup, openings, equal_time)
        options = RunOptions(workers, device, stall_timeout, listen=listen, curve=curve, cluster=cluster)
        self._check_names(first, second)
        with self._calls.job("create", on_event, progress) as (store, emit):
            positions = game_jobs.read_setups(as_paths(setups), emit) if setups else None
            spec = scheduler.TournamentSpec(name, seed, positions, play_setup, bounds, is_match=True, openings=openings)
            plan = scheduler.plan_match(store, spec, (first, second), pairs, target_error, turn_time)
            if equal_time:
                plan = scheduler.at_equal_time(store, spec, plan, options, emit)
            return scheduler.run_match(store, spec, plan, options, emit)

    @checked()
    def watch(
        self,
        folder: StrPath,
        *,
        name: str = "league",
        pairs: int = defaults.PAIRS,
        seed: int | None = None,
        openings: str | None = None,
        interval: float = 1.0,
        once: bool = False,
        sims: int = defaults.SIMS,
        precision: str = "fp32",
        gated: bool = False,
        trust: bool = False,
        key: str | None = None,
        workers: int | None = None,
        device: str = "auto",
        stall_timeout: float = defaults.STALL_TIMEOUT,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> list[entrants.Registration]:
        """Register and rate each checkpoint that appears in the folder.

        Without `once`, it goes on until interrupted.
        """
        spec, options = (
            scheduler.TournamentSpec(name, seed, openings=openings),
            RunOptions(workers, device, stall_timeout),
        )
        register = entrants.RegisterOptions(None, None, sims, precision, gated, trust, key)
        with self._calls.job("create", on_event, progress) as (store, emit):
            return scheduler.watch_folder(
                store, Path(folder), spec, pairs, register, options, emit, interval=interval, once=once
            )

    @checked()
    @contextmanager
    def play(
        self,
        opponent: str = "starter",
        *,
        side: str | None = None,
        load: int | StrPath | None = None,
        name: str | None = None,
        friend: str | None = None,
        seed: int | None = None,
    ) -> Iterator[human.HumanGame]:
        """A block in which the caller moves for a person. However it ends, the game is stored, finished or not."""
        loaded = None if load is None else self.show(load)
        with self._calls.job("create") as (store, emit):
            players = human.choose_players(store, opponent, side, name, friend, loaded)
            with human.open_game(store, players, loaded, seed, emit) as game:
                yield game

    def _check_names(self, *names: str) -> None:
        """So that a mistyped name or path leaves no empty database behind."""
        if not self.path.exists():
            entrants.resolve_all(None, names)

    # Ratings

    @checked()
    def elo(
        self,
        *,
        tournament: Names = (),
        include: Names = (),
        exclude: Names = (),
        anchor: ratings.Anchors | None = None,
        prior: float | None = None,
        by_side: bool = False,
        cross_table: bool = False,
        best_per_generation: bool = False,
        plot: StrPath | None = None,
    ) -> ratings.EloTable:
        """The Elo table, with 95% intervals. `plot` saves its chart too, as .png or .svg."""
        chart = with_suffix(plot, ".png", ".svg") if plot else None
        with self._calls.job("read") as (store, _):
            standings = ratings.rate(
                store, ratings.Scope.of(as_names(tournament), as_names(include), as_names(exclude)), prior, anchor
            )
        table = ratings.elo_table(
            standings, by_side=by_side, cross_table=cross_table, best_per_generation=best_per_generation
        )
        if chart:
            web.save_elo_chart(standings, chart)
        return table

    @checked()
    def report(
        self,
        file: StrPath,
        *,
        tournament: Names = (),
        include: Names = (),
        exclude: Names = (),
        anchor: ratings.Anchors | None = None,
        prior: float | None = None,
    ) -> web.ReportResult:
        """Write one offline HTML page with the ratings, charts and a game viewer."""
        path, scope = (
            with_suffix(file, ".html", ".htm"),
            ratings.Scope.of(as_names(tournament), as_names(include), as_names(exclude)),
        )
        with self._calls.job("read") as (store, _):
            return web.write_report(store, scope, prior, anchor, path)

    # Games

    @checked()
    def games(
        self,
        *,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
        limit: int | None = None,
    ) -> list[game_jobs.GameInfo]:
        """The stored games, oldest first, each with access to its record and positions. `limit` keeps the newest."""
        with self._calls.job("read") as (store, _):
            return game_jobs.list_games(
                store, game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by), limit or None
            )

    @checked()
    def count_games(
        self,
        *,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
    ) -> int:
        """How many games `games` would return."""
        with self._calls.job("read") as (store, _):
            return stored_games.count(
                store, game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by)
            )

    @checked()
    def show(self, game: int | StrPath, *, encoding: str | None = None) -> records.Record:
        """The record of a stored game, given its id, or the first in an SGF file, given its path."""
        if not isinstance(game, str | os.PathLike):
            with self._calls.job("read") as (store, _):
                return records.read_sgf(stored_games.get(store, min(int(game), 2**63 - 1)).sgf)[0]
        with self._calls.events() as emit:
            return game_jobs.first_record(Path(game), emit, encoding)

    @checked()
    def analyse(
        self,
        game: int | StrPath | records.Record | None = None,
        *,
        with_: str = defaults.ANALYST,
        out: StrPath | None = None,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
        limit: int = defaults.ANALYSED_GAMES,
        workers: int | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> game_jobs.Analysis | game_jobs.MistakeRates:
        """Find one game's mistakes and the turn that decided it. `out` writes it as SGF, with comments and variations.

        With no game, give the rate of each kind of mistake over the newest `limit` games that the filters choose.
        """
        which = game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by)
        if game is not None and which != stored_games.Filter():
            raise UsageError("give one game, or filters that choose stored games, but not both")
        if game is None and out:
            raise UsageError(f"{option('out')} is for the analysis of one game")
        if game is None:
            with self._calls.job("read", on_event, progress) as (store, emit):
                return game_jobs.mistake_rates(store, which, with_, limit or None, RunOptions(workers), emit)
        record = game if isinstance(game, records.Record) else self.show(game)
        with self._calls.job_with_any_store(on_event, progress) as (optional_store, emit):
            return game_jobs.analyse_game(optional_store, record, with_, Path(out) if out else None, emit)

    analyze = analyse

    @checked(tournament=new_name, doctor=new_name, plague=new_name)
    def import_games(
        self,
        *paths: StrPath,
        doctor: str | None = None,
        plague: str | None = None,
        tournament: str | None = None,
        encoding: str | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> game_jobs.ImportResult:
        """Replay SGF records by the rules, and store them.

        `doctor` and `plague` name the players where a record does not.
        """
        with self._calls.job("create", on_event, progress) as (store, emit):
            return game_jobs.import_games(store, as_paths(paths), doctor, plague, tournament, encoding, emit)

    @checked()
    def export(
        self,
        folder: StrPath,
        *,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
    ) -> game_jobs.ExportResult:
        """Write stored games as SGF files, one for each."""
        with self._calls.job("read") as (store, _):
            return game_jobs.export(
                store, game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by), Path(folder)
            )

    @checked()
    def verify(
        self,
        *,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
        replay: int = 0,
        workers: int | None = None,
        device: str = "auto",
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> game_jobs.VerifyResult:
        """Replay every stored SGF by the rules, and have `replay` fixtures played again, to compare them."""
        which = game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by)
        with self._calls.job("read", on_event, progress) as (store, emit):
            return game_jobs.verify_games(store, which, replay, RunOptions(workers, device), emit)

    @checked()
    def backup(self, file: StrPath) -> game_jobs.BackupResult:
        """Copy the database to `file` and its weights to `file.files`. It is safe during a run, and after a crash."""
        with self._calls.job("read") as (store, _):
            return game_jobs.make_backup(store, Path(file))

    # Training

    @checked(pairs=whole(), sims=whole(2, 10_000))
    def train(
        self,
        *,
        minutes: float | None = None,
        generations: int | None = None,
        name: str = "net",
        blocks: int | None = None,
        channels: int | None = None,
        init: str | None = None,
        data: Paths = (),
        play_setup: bool = False,
        games: int | None = None,
        pairs: int = 10,
        sims: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        window: int | None = None,
        seed: int | None = None,
        tensorboard: StrPath | None = None,
        openings: str | None = None,
        workers: int | None = None,
        device: str = "auto",
        stall_timeout: float = defaults.STALL_TIMEOUT,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> training.TrainResult:
        """Train generations by self-play, and register and rate each.

        `minutes` and `generations` are the run's totals.
        """
        choices = training.ConfigChoices(
            blocks=blocks,
            channels=channels,
            sims=sims,
            batch_size=batch_size,
            learning_rate=learning_rate,
            window=window,
            seed=seed,
            play_setup=play_setup or None,
            init=init,
            data=tuple(str(path.resolve()) for path in as_paths(data)) or None,
        )
        budget = training.Budget(minutes or (None if generations else 10), generations, games, pairs)
        options, curves = RunOptions(workers, device, stall_timeout), Path(tensorboard) if tensorboard else None
        with self._calls.job("create", on_event, progress) as (store, emit):
            return training.train_run(store, name, choices, budget, options, emit, curves, openings)

    @checked()
    def runs(self, *names: str) -> list[training.RunSummary]:
        """These training runs, or all of them."""
        with self._calls.job("read") as (store, _):
            return training.summarise_runs(store, names)

    @checked(generations=whole(2, 50))
    def demo(
        self,
        *,
        generations: int = 4,
        games: int = 400,
        pairs: int = 10,
        workers: int | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> ratings.EloTable:
        """Train a few small generations, play a league, and return its table."""
        with self._calls.job("create", on_event, progress) as (store, emit):
            return training.run_demo(store, generations, games, pairs, RunOptions(workers, "cpu"), emit)

    # Other programs and machines

    @checked(name=text)
    def check(
        self,
        name: str,
        *,
        turn_time: float = 10.0,
        wait: float = 30.0,
        listen: str | None = None,
        on_event: Emit | None = None,
    ) -> external.CheckResult:
        """Put an entrant through the protocol, and find what it gets wrong. No game is stored."""
        with self._calls.job("create", on_event) as (store, emit):
            return external.check_entrant(store, name, RunOptions(turn_time=turn_time, listen=listen), wait, emit)

    @checked()
    def join(
        self,
        endpoint: str,
        model: StrPath,
        *,
        name: str | None = None,
        key: StrPath | None = None,
        secret: str | None = None,
        client: str | None = None,
        capacity: int = 16,
        wait: float = 300.0,
        sims: int = defaults.SIMS,
        precision: str = "fp32",
        gated: bool = False,
        trust: bool = False,
        device: str = "auto",
        on_event: Emit | None = None,
    ) -> None:
        """Play with a checkpoint or a built-in in a tournament elsewhere, as a remote entrant, until it is over."""
        secret = secret or os.environ.get("ARENA_SECRET")
        identity = external.identify(self.path, name, Path(key) if key else None, secret, client, capacity)
        options = entrants.RegisterOptions(None, None, sims, precision, gated, trust)
        with self._calls.events(on_event) as emit:
            external.join_tournament(endpoint, identity, os.fspath(model), options, device, wait, emit)

    @checked(name=text)
    def keys(self, name: str, *, out: StrPath | None = None) -> entrants.KeyFile:
        """Write the key file that admits a remote entrant from another machine. It revokes any earlier one."""
        with self._calls.job("write") as (store, _):
            return entrants.issue_keys(store, name, Path(out) if out else None)

    @checked()
    def gateway(
        self,
        *,
        load_dir: StrPath,
        save_dir: StrPath,
        batch: int = 1,
        seed: int = 0,
        ports: tuple[int, int] = defaults.PORTS,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> external.GatewayResult:
        """Stand in for the reference engine's server, so that its two TCP clients play each other."""
        with self._calls.events(on_event, progress) as emit:
            return external.run_gateway(Path(load_dir), Path(save_dir), batch, seed, ports, emit)

    @checked()
    def bench(
        self,
        *rows: str,
        quick: bool = False,
        workers: int | None = None,
        device: str = "auto",
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> list[benchmarks.Figure]:
        """Measure this machine, in a temporary database. With no rows, all of the usual ones."""
        with self._calls.events(on_event, progress) as emit:
            return benchmarks.run_benchmarks(rows, 0.1 if quick else 1.0, RunOptions(workers, device), emit)
