"""The list of commands. Each is imported only when it runs, so that `arena --help` answers at once."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import NamedTuple

import click

from arena.base.text import near_spelling


class Listing(NamedTuple):
    """Where a command is defined, as `module:function` in this package, and its line in `arena --help`, if any."""

    home: str
    summary: str = ""


SECTIONS = {
    "Start here": {
        "register": Listing("entrants:register", "Make entrants of checkpoints, or of other programs."),
        "rate": Listing("playing:rate", "Play the games that the Elo table still needs, and show it."),
        "generations": Listing("ratings:generations", "Say whether each generation is better, and which run is best."),
        "diagnose": Listing("insight:diagnose", "Find what a network has got wrong, in seconds and with no games."),
        "match": Listing("playing:match", "Find out whether A is better than B."),
        "elo": Listing("ratings:elo", "Show the Elo table, with 95% intervals."),
        "serve": Listing("ratings:serve", "Follow the league, study games and play, in a browser."),
        "train": Listing("training:train", "Train a network, and rate each generation."),
        "demo": Listing("training:demo", "With no network yet: train a few small generations, and rate them."),
    },
    "Entrants": {
        "players": Listing("entrants:players"),
        "watch": Listing("playing:watch"),
        "inspect": Listing("insight:inspect"),
        "puzzles": Listing("tactics:puzzles"),
        "edit": Listing("housekeeping:edit"),
        "rename": Listing("housekeeping:rename"),
        "retire": Listing("entrants:retire"),
        "remove": Listing("housekeeping:remove"),
    },
    "Games": {
        "tournament": Listing("playing:tournament"),
        "tournaments": Listing("housekeeping:tournaments"),
        "games": Listing("games:games"),
        "analyse": Listing("tactics:analyse"),
        "show": Listing("people:show"),
        "play": Listing("people:play"),
        "report": Listing("ratings:report"),
        "import": Listing("games:import_games"),
        "export": Listing("games:export"),
    },
    "Training": {
        "selfplay": Listing("training:selfplay"),
        "runs": Listing("training:runs"),
        "setups": Listing("setups:setups"),
        "bench": Listing("bench:bench"),
    },
    "Database": {
        "backup": Listing("housekeeping:backup"),
        "merge": Listing("housekeeping:merge"),
        "verify": Listing("games:verify"),
        "clean": Listing("housekeeping:clean"),
    },
    "Other programs": {
        "check": Listing("external:check"),
        "join": Listing("external:join"),
        "keys": Listing("external:keys"),
        "gateway": Listing("external:gateway"),
    },
}
_SPELLINGS = {"analyze": "analyse"}


class LazyCommands(Mapping[str, click.Command]):
    """The commands by name, as click wants them."""

    def __init__(self) -> None:
        self._homes = {name: listing.home for section in SECTIONS.values() for name, listing in section.items()}

    def __getitem__(self, name: str) -> click.Command:
        module, function = self._homes[_SPELLINGS.get(name, name)].split(":")
        command: click.Command = getattr(import_module(f"arena.cli.{module}"), function)
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __len__(self) -> int:
        return len(self._homes)


class SectionedGroup(click.Group):
    """Lists its commands under headings, without importing them."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The first section in full and the others by name, so that it all fits one screen."""
        (title, first), *others = SECTIONS.items()
        with formatter.section(title):
            formatter.write_dl([(name, listing.summary) for name, listing in first.items()])
        with formatter.section("More, each with its own --help"):
            formatter.write_dl([(title, ", ".join(section)) for title, section in others])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """click's own suggestions include words that are not much alike."""
        if args[0] not in (*self.commands, *_SPELLINGS) and not args[0].startswith("-") and not ctx.resilient_parsing:
            close = near_spelling(args[0].lower(), self.commands)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close!r}?" if close else ""))
        return super().resolve_command(ctx, args)
