"""The registry of commands. Each command's module is imported only when needed, so that `arena --help` is fast."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import click

from arena.base.text import near_spelling


class Listing(NamedTuple):
    """A command's entry in the registry.

    Attributes:
        location: Where the command is defined, as `module:function` within this package.
        summary: Its description in `arena --help`. Only the commands of the first section have one.
    """

    location: str
    summary: str = ""


SECTIONS = {
    "Start here": {
        "register": Listing("entrants:register", "Add checkpoints or programs as entrants (rated players)."),
        "rate": Listing("playing:rate", "Play games until the Elo ratings are precise, and show them."),
        "best": Listing("playing:best", "Find the strongest checkpoint, without rating them all."),
        "generations": Listing("ratings:generations", "Show whether each generation improved, and which run is best."),
        "compare": Listing("ratings:compare", "Show which setting is better, across seeds."),
        "diagnose": Listing("insight:diagnose", "Find a network's weak points in seconds, without playing games."),
        "match": Listing("playing:match", "Play a match to find out whether entrant A is stronger than B."),
        "elo": Listing("ratings:elo", "Show the Elo ratings, with 95% confidence intervals."),
        "serve": Listing("ratings:serve", "Browse ratings and games, and play, in a web browser."),
        "train": Listing("training:train", "Train a network, and rate each generation."),
        "demo": Listing("training:demo", "Try the arena: train a few small networks, and rate them."),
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
    """A mapping from name to click command that imports each command on first access."""

    def __init__(self) -> None:
        self._locations = {name: listing.location for section in SECTIONS.values() for name, listing in section.items()}

    def __getitem__(self, name: str) -> click.Command:
        module, function = self._locations[_SPELLINGS.get(name, name)].split(":")
        command: click.Command = getattr(import_module(f"arena.cli.{module}"), function)
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(self._locations)

    def __len__(self) -> int:
        return len(self._locations)


class SectionedCommand(click.Command):
    """A click command whose help lists its main options first, and the rest under their own heading.

    Args:
        main_options: The flags that most people need, without their dashes, in the order in which to show them. If
            there are none, all options are shown under one heading.
        details: The arguments of `click.Command`.
    """

    def __init__(self, main_options: Sequence[str], **details: Any) -> None:
        super().__init__(**details)
        by_flag = {flag: parameter for parameter in self.params for flag in parameter.opts}
        self._main = [by_flag[f"--{name}"] for name in main_options]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [parameter for parameter in self.get_params(ctx) if isinstance(parameter, click.Option)]
        others: list[click.Parameter] = [option for option in options if option not in self._main]
        sections = {"Options": self._main, "Other options": others} if self._main else {"Options": others}
        for title, parameters in sections.items():
            with formatter.section(title):
                formatter.write_dl([record for each in parameters if (record := each.get_help_record(ctx))])


class SectionedGroup(click.Group):
    """A click group whose help lists the commands in sections, without importing them."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the first section with summaries and the other sections by name only, so that the help fits
        one screen.
        """
        (title, first), *others = SECTIONS.items()
        with formatter.section(title):
            formatter.write_dl([(name, listing.summary) for name, listing in first.items()])
        with formatter.section("More, each with its own --help"):
            formatter.write_dl([(title, ", ".join(section)) for title, section in others])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Look up a command. For an unknown name, suggest only a close match, since click's own suggestions
        are loose.
        """
        if args[0] not in (*self.commands, *_SPELLINGS) and not args[0].startswith("-") and not ctx.resilient_parsing:
            close = near_spelling(args[0].lower(), self.commands)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close!r}?" if close else ""))
        return super().resolve_command(ctx, args)
