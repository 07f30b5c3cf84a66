"""The list of commands. Each is imported only when it runs, so that `arena --help` answers at once."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import NamedTuple

import click


class Listing(NamedTuple):
    """Where a command is defined, as `module:function` within this package, and its line in `arena --help`."""

    home: str
    summary: str


SECTIONS = {
    "Start here": {
        "demo": Listing("training:demo", "Train a few small generations, and show their Elo table."),
        "register": Listing("entrants:register", "Make entrants of checkpoints, or of other programs."),
        "tournament": Listing("playing:tournament", "Play a round-robin, or the games that it still lacks."),
        "elo": Listing("ratings:elo", "Show the Elo table, with 95% intervals."),
        "match": Listing("playing:match", "Find out whether A is better than B."),
    },
    "Entrants": {
        "players": Listing("entrants:players", "List the registered entrants."),
        "retire": Listing("entrants:retire", "Leave entrants out of tournaments that name nobody."),
        "puzzles": Listing("tactics:puzzles", "Score entrants on proven wins and defences."),
        "watch": Listing("playing:watch", "Register and rate each checkpoint that appears in DIR."),
        "train": Listing("training:train", "Train generations by self-play, and rate each."),
        "runs": Listing("training:runs", "Compare training runs side by side."),
    },
    "Games": {
        "games": Listing("games:games", "List stored games."),
        "show": Listing("people:show", "Print a game's final position, or step through it in a terminal."),
        "analyse": Listing("tactics:analyse", "Find a game's mistakes, or how often an entrant makes each kind."),
        "export": Listing("games:export", "Write stored games as SGF files, one for each."),
        "import": Listing("games:import_games", "Replay SGF records by the rules, and store them."),
        "verify": Listing("games:verify", "Replay every stored SGF by the rules."),
        "report": Listing("ratings:report", "Write one HTML page with ratings, charts and a game viewer."),
        "play": Listing("people:play", "Play a game in the terminal."),
    },
    "Other programs and machines": {
        "check": Listing("external:check", "Put an entrant through the protocol, and say what it got wrong."),
        "join": Listing("external:join", "Play in a tournament elsewhere, as a remote entrant."),
        "keys": Listing("external:keys", "Make the key that admits a remote entrant from another machine."),
        "gateway": Listing("external:gateway", "Stand in for the reference engine's server."),
    },
    "Tools": {
        "backup": Listing("games:backup", "Copy the database and its weights, even during a run."),
        "setups": Listing("setups:setups", "Make set-ups, and find out which are fair."),
        "bench": Listing("bench:bench", "Measure this machine: playouts, the bus and networks."),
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
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:10}", listing.summary) for name, listing in section.items()])
