"""The methods of `Arena` for rating, for playing tournaments and matches, and for a person's games."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, Unpack, overload

from arena import entrants, games as game_jobs, human, scheduler
from arena.api.calls import Access
from arena.api.games import GameMethods
from arena.base.events import Emit
from arena.base.option_types import ExistingFolder, Name, NewName, Seed, Trust, as_names, as_paths
from arena.base.parameters import checked
from arena.games.options import GameSource
from arena.scheduler.options import DryRun, MatchOptions, PlayOptions, RateOptions, TournamentOptions, WatchOptions
from players.option import Option
from referee.types import Position


class PlayMethods(GameMethods):
    """The part of `Arena` for playing tournaments, matches and a person's games."""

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
        """Play the games that bring these entrants' ratings within `error`. With no names: all who are not retired.

        All the rated games that are stored count, so a second call plays nothing. `elo` gives the table.
        """
        self._calls.check_names(*names)
        has_nobody = not names and not self.path.exists()
        with self._calls.open("look up" if dry_run or has_nobody else "create", options) as context:
            request = scheduler.rating_request(context.store, names, options)
            return request.estimate(context) if dry_run else scheduler.run_and_draw(context, request, options)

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
        """Play the games that a round-robin still lacks. With no names: all who are not retired, and the yardsticks.

        `tag` chooses entrants by their tags. With `resume`, play exactly what was last asked of the tournament `name`.
        """
        self._calls.check_names(*names, *set(as_names(options["gauntlet"])).difference(names))
        access: Access = "write" if options["resume"] else "create"
        with self._calls.open("look up" if dry_run else access, options) as context:
            request = scheduler.tournament_request(context.store, names, _given_setups(options, context.emit), options)
            return request.estimate(context) if dry_run else request.run(context)

    @overload
    def match(
        self, first: str, second: str, *, dry_run: Literal[False] = False, **options: Unpack[MatchOptions]
    ) -> "scheduler.MatchResult": ...
    @overload
    def match(
        self, first: str, second: str, *, dry_run: Literal[True], **options: Unpack[MatchOptions]
    ) -> "scheduler.Estimate": ...
    @checked
    def match(
        self,
        first: Annotated[Name, Option(metavar="A")],
        second: Annotated[Name, Option(metavar="B")],
        *,
        dry_run: DryRun = False,
        **options: Unpack[MatchOptions],
    ) -> "scheduler.MatchResult | scheduler.Estimate":
        """Find out whether `first` is better. `sprt=(0, 35)` stops once a test decides between those Elo leads."""
        self._calls.check_names(first, second)
        scheduler.sprt_bounds(options)  # A mistake in them must not create a database.
        with self._calls.open("look up" if dry_run else "create", options) as context:
            setups = _given_setups(options, context.emit)
            request = scheduler.match_request(context.store, (first, second), setups, options)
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
        """Register and rate each checkpoint that appears in the folder. Without `once`, it goes on until stopped."""
        with self._calls.open("create", options) as context:
            return scheduler.watch_folder(context, Path(folder), options)

    @checked
    @contextmanager
    def play(
        self,
        opponent: Name | None = None,
        *,
        side: Annotated[
            Literal["doctor", "plague"] | None, Option("Your side.", if_absent="as in a loaded game, or doctor")
        ] = None,
        load: Annotated[
            GameSource | None, Option("Go on with an unfinished game, or from its position.", "FILE|ID")
        ] = None,
        name: Annotated[
            NewName | None, Option("Your name in the records.", if_absent="as in a loaded game, or your login")
        ] = None,
        friend: Annotated[NewName | None, Option("Play a second person, of this name, at the same keyboard.")] = None,
        seed: Annotated[Seed | None, Option("Fixes the tiles and the opponent's randomness.")] = None,
        trust: Trust = False,
    ) -> "Iterator[human.HumanGame]":
        """A block in which the caller moves for a person. Each turn is saved, from the person's first move on.

        The opponent is by default `starter`, or the one of a loaded game.
        """
        loaded = None if load is None else self.show(load)
        if opponent and opponent != human.SECOND_PERSON and not friend:
            self._calls.check_names(opponent)
        with self._calls.open("create", trust=trust) as context:
            players = human.choose_players(context.store, opponent, side, name, friend, loaded)
            with human.open_game(context, players, loaded, seed) as game:
                yield game


def _given_setups(options: PlayOptions, emit: Emit) -> tuple[Position, ...] | None:
    return game_jobs.read_setups(as_paths(options["setups"]), emit) if options["setups"] else None
