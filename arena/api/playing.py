"""The methods of `Arena` that play games: rating, tournaments, matches, and games with a human player."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, Unpack, overload

from arena import entrants, games as game_jobs, human, scheduler
from arena.api.calls import Access
from arena.api.games import GameMethods
from arena.base.errors import UsageError
from arena.base.events import Emit
from arena.base.option_types import ExistingFolder, LiveModule, Name, NewName, Seed, Trust, as_names, as_paths
from arena.base.parameters import checked
from arena.games.options import GameSource
from arena.scheduler.options import (
    BestOptions,
    DryRun,
    MatchOptions,
    PlayOptions,
    RateOptions,
    TournamentOptions,
    WatchOptions,
)
from players.option import Option
from referee.types import Position


class PlayMethods(GameMethods):
    """The part of `Arena` that plays games: rating, tournaments, matches, and games with a human player."""

    @overload
    def rate(
        self, *names: str, dry_run: Literal[False] = False, **options: Unpack[RateOptions]
    ) -> "scheduler.TournamentResult": ...
    @overload
    def rate(self, *names: str, dry_run: Literal[True], **options: Unpack[RateOptions]) -> "scheduler.Estimate": ...
    @checked
    def rate(
        self, *names: Name, dry_run: DryRun = False, **options: Unpack[RateOptions]
    ) -> "scheduler.TournamentResult | scheduler.Estimate":
        """Play games until each entrant's Elo rating has a 95% confidence interval within ±`error`.

        All stored rated games count, so a second call plays only what is still needed. Read the ratings with `elo`.

        `minutes` sets a time limit, and the most informative games are then played first. Evenly spaced checkpoints of
        each training run get a rough rating, to estimate how Elo changes over the run (its trend). A checkpoint that
        looks weaker than its nearest rated ancestor plays extra games, to confirm or rule out a regression. Any time
        that is left is used to narrow every interval to `error`, so a short call may leave many checkpoints unrated.
        Call `generations` to see the trends and regressions.

        Args:
            *names: Entrant names or glob patterns. By default, every entrant that is not retired is rated.
            **options: See `RateOptions`. The main ones are `error` (30 Elo by default), `minutes`, `run`, `tag`,
                `workers` and `device`.

        Returns:
            A `TournamentResult`, whose `reached` says whether every interval is within the target. With `dry_run`, an
            `Estimate` of the games and time needed.

        Raises:
            UsageError: If there is no entrant to rate, a name is unknown, or an option is invalid.
            ArenaError: If the games cannot be played or stored, or an entrant runs code that you have not trusted.

        Example:
            >>> arena = Arena()
            >>> result = arena.rate("gen1", "gen2", error=50)
            >>> for row in arena.elo().players:
            ...     print(row.name, round(row.elo))
        """
        self._calls.check_names(*names)
        has_no_entrants = not names and not self.path.exists()
        with self._calls.open("look up" if dry_run or has_no_entrants else "create", options) as context:
            request = scheduler.rating_request(context.store, names, options)
            if dry_run:
                return scheduler.estimate_rating(context, request)
            return scheduler.run_rating(context, request, options)

    @overload
    def best(
        self, *names: str, dry_run: Literal[False] = False, **options: Unpack[BestOptions]
    ) -> "scheduler.BestResult": ...
    @overload
    def best(self, *names: str, dry_run: Literal[True], **options: Unpack[BestOptions]) -> "scheduler.Estimate": ...
    @checked
    def best(
        self, *names: Name, dry_run: DryRun = False, **options: Unpack[BestOptions]
    ) -> "scheduler.BestResult | scheduler.Estimate":
        """Find the strongest of some entrants, giving new games to the contenders that may still be the strongest.

        Play stops once the picked entrant is expected to be within `tolerance` Elo of the strongest. All stored rated
        games count, so a second call plays only what is still needed.

        Args:
            *names: The contenders' names or glob patterns. By default, every entrant that is not retired.
            **options: See `BestOptions`. The main ones are `tolerance` (15 Elo by default), `minutes`, `run`, `tag`,
                `workers` and `device`.

        Returns:
            A `BestResult`, with the picked entrant's name in `best`, and each contender's rating and chance of being
            best. Its `expected_loss` is the expected Elo by which the truly strongest contender leads the picked one.
            With `dry_run`, a rough `Estimate` of the games and time needed.

        Raises:
            UsageError: If there are fewer than two contenders, a name is unknown, or an option is invalid.
            ArenaError: If the games cannot be played or stored, or an entrant runs code that you have not trusted.

        Example:
            >>> result = Arena().best(run="lr0.01", minutes=10)
            >>> print(result.best, result.expected_loss)
        """
        self._calls.check_names(*names)
        is_too_few = len(names) < 2 and not self.path.exists()
        with self._calls.open("look up" if dry_run or is_too_few else "create", options) as context:
            request = scheduler.race_request(context.store, names, options)
            return request.estimate(context) if dry_run else scheduler.run_race(context, request)

    @overload
    def tournament(
        self, *names: str, dry_run: Literal[False] = False, **options: Unpack[TournamentOptions]
    ) -> "scheduler.TournamentResult": ...
    @overload
    def tournament(
        self, *names: str, dry_run: Literal[True], **options: Unpack[TournamentOptions]
    ) -> "scheduler.Estimate": ...
    @checked
    def tournament(
        self, *names: Name, dry_run: DryRun = False, **options: Unpack[TournamentOptions]
    ) -> "scheduler.TournamentResult | scheduler.Estimate":
        """Play a round-robin tournament. Games that the tournament has already stored are not played again.

        Args:
            *names: Entrant names or glob patterns. By default, every entrant that is not retired plays, along with the
                built-in players `random` and `mcts-100`.
            **options: See `TournamentOptions`. The main ones are `name`, `pairs`, `gauntlet`, `target_error`, `seed`,
                `resume`, `workers` and `device`.

        Returns:
            A `TournamentResult`. With `dry_run`, an `Estimate` of the games and time needed.

        Raises:
            UsageError: If a name is unknown, there are fewer than two entrants, or an option is invalid.
            ArenaError: If the options conflict with the tournament's stored seed or starting positions, or the games
                cannot be played or stored.

        Example:
            >>> Arena().tournament("mcts-10", "random", pairs=5, name="cup").total
            10
        """
        self._calls.check_names(*names, *set(as_names(options["gauntlet"])).difference(names))
        access: Access = "write" if options["resume"] else "create"
        with self._calls.open("look up" if dry_run else access, options) as context:
            request = scheduler.tournament_request(context.store, names, _given_setups(options, context.emit), options)
            return request.estimate(context) if dry_run else request.run(context)

    @overload
    def match(
        self,
        first: str | LiveModule,
        second: str | LiveModule,
        *,
        dry_run: Literal[False] = False,
        **options: Unpack[MatchOptions],
    ) -> "scheduler.MatchResult": ...
    @overload
    def match(
        self,
        first: str | LiveModule,
        second: str | LiveModule,
        *,
        dry_run: Literal[True],
        **options: Unpack[MatchOptions],
    ) -> "scheduler.Estimate": ...
    @checked
    def match(
        self,
        first: Annotated[Name | LiveModule, Option(metavar="A")],
        second: Annotated[Name | LiveModule, Option(metavar="B")],
        *,
        dry_run: DryRun = False,
        **options: Unpack[MatchOptions],
    ) -> "scheduler.MatchResult | scheduler.Estimate":
        """Play a match between two entrants to find out whether the first is stronger.

        Args:
            first: The entrant under test. The result is given from its point of view.
            second: Its opponent. Either player may be an in-memory `torch.nn.Module` instead of a name. A copy of the
                module is then registered as an entrant, with the inputs and output conventions of the latest
                registered module of its class. If the other player is a registered network, the copy gets the same
                search settings. The keys of the result's `sides` are the two entrants' names.
            **options: See `MatchOptions`. The main ones are `pairs`, `seed`, and `sprt`: with `sprt=(0, 35)`, play
                stops once a sequential probability ratio test decides whether `first` leads by 0 or by 35 Elo.

        Returns:
            A `MatchResult`, whose `verdict` is `better`, `not-better` or `undecided`. With `dry_run`, an `Estimate` of
            the games and time needed.

        Raises:
            UsageError: If a name is unknown, or the options are invalid or contradict each other.
            ArenaError: If the games cannot be played or stored.

        Example:
            >>> result = Arena().match("gen2", "gen1", sprt=(0, 35))
            >>> print(result.verdict, result.elo, result.low, result.high)
        """
        names = [each for each in (first, second) if isinstance(each, str)]
        if dry_run and len(names) < 2:
            raise UsageError("a dry run stores nothing, so it cannot take a module; register the module first")
        self._calls.check_names(*names)
        scheduler.sprt_bounds(options)  # Validate first, so that invalid bounds do not create a database.
        with self._calls.open("look up" if dry_run else "create", options) as context:
            setups = _given_setups(options, context.emit)
            pairing = entrants.name_players(context, first, second)
            request = scheduler.match_request(context.store, pairing, setups, options)
            if tie := scheduler.result_without_play(context.store, request):
                return scheduler.Estimate(games=0, seconds=0.0) if dry_run else tie
            if dry_run:
                return request.estimate(context)
            return scheduler.play_match(
                context, scheduler.at_equal_time(context, request) if options["equal_time"] else request
            )

    @checked
    def watch(
        self, folder: Annotated[ExistingFolder, Option(metavar="DIR")], **options: Unpack[WatchOptions]
    ) -> "list[entrants.Registration]":
        """Watch a folder, and register and rate each checkpoint that appears in it.

        The call blocks until it is interrupted, unless `once` is set.

        Args:
            folder: The folder to which a training run writes its checkpoints.
            **options: See `WatchOptions`. The main ones are `once`, `error`, `pattern`, `sims`, `class_` and `command`.

        Returns:
            With `once`, a `Registration` for each checkpoint that was accepted.

        Raises:
            UsageError: If `folder` is not a folder, or an option is invalid.
            ArenaError: If `once` is set and some checkpoints could not be rated.
        """
        with self._calls.open("create", options) as context:
            return scheduler.watch_folder(context, Path(folder), options)

    @checked
    @contextmanager
    def play(
        self,
        opponent: Name | None = None,
        *,
        side: Annotated[
            Literal["doctor", "plague"] | None,
            Option("The side that you play.", if_absent="as in the loaded game, or doctor"),
        ] = None,
        load: Annotated[
            GameSource | None,
            Option(
                "Continue an unfinished game, or start from its last position: an SGF file or a game id.", "FILE|ID"
            ),
        ] = None,
        name: Annotated[
            NewName | None, Option("Your name in the game record.", if_absent="as in the loaded game, or your login")
        ] = None,
        friend: Annotated[
            NewName | None, Option("Play against a second person with this name, at the same keyboard.")
        ] = None,
        seed: Annotated[Seed | None, Option("Random seed for the tiles and the opponent.")] = None,
        trust: Trust = False,
    ) -> "Iterator[human.HumanGame]":
        """Start a game in which your code submits the moves of a human player. Use it as a context manager.

        The game is saved after every turn, starting with the person's first move. The main keywords are `side`, `name`,
        and `load`, which continues an unfinished game.

        Args:
            opponent: Any entrant, or `human` for a second person. The default is the opponent in the loaded game, or
                else `starter`.

        Yields:
            A `HumanGame`.

        Raises:
            ArenaError: If the opponent is unknown, or the game in `load` cannot be loaded or continued.

        Example:
            >>> with Arena().play("random") as game:
            ...     while game.outcome is None:
            ...         if isinstance(position := game.next_update(), referee.Game):
            ...             game.submit(position.legal_actions()[:1])
        """
        loaded = None if load is None else self.show(load)
        if opponent and opponent != human.SECOND_PERSON and not friend:
            self._calls.check_names(opponent)
        with self._calls.open("create", trust=trust) as context:
            players = human.choose_players(context.store, opponent, side, name, friend, loaded)
            with human.open_game(context, players, loaded, seed) as game:
                yield game


def _given_setups(options: PlayOptions, emit: Emit) -> tuple[Position, ...] | None:
    """Read the starting positions from the files in the `setups` option. Return None if that option is not given."""
    return game_jobs.read_setups(as_paths(options["setups"]), emit) if options["setups"] else None
