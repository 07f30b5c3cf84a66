"""Finding the examples in a manual, and running them with small amounts of work.

An example is a fenced `sh` or `python` block. A page's examples run in order, in one folder, so that a later one can
use what an earlier one made. Only the commands and the public methods of `Arena` are used, so the manual may be that
of any release.
"""

import contextlib
import functools
import inspect
import itertools
import re
import runpy
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import click
import pytest

from arena import Arena, bench
from tests.support import RAW_PLAYER, dataset_rows, every_command, finished_game, save_checkpoint, sgf_of

COMMANDS = {" ".join(words): command for words, command in every_command()}

LIMITS = {"pairs": 1, "games": 4, "sims": 2, "playouts": 2, "minutes": 0.02, "generations": 1, "workers": 1}
"""The most work that an example may ask for, by option. A command that has the option gets this if it gives none."""
LIMITS_BY_COMMAND = {
    "train": {"pairs": 0, "batch_size": 16, "minutes": 1},
    "selfplay": {"games": 2, "sims": None},
    "rate": {"minutes": None},  # Its wide `--error` ends it. A time limit could leave entrants unrated.
    "setups train": {"blocks": 1, "channels": 8},
    "setups openings": {"games": 30},
}
"""Limits that replace the general ones for one command. None leaves the option as the example has it."""
ADDED_FLAGS = {
    "analyse": ["--with", "alphabeta-1"],
    "setups openings": ["--tolerance", "30"],
    "rate": ["--error", "500"],
    "watch": ["--once"],
}
"""Other ways in which a command is made quick."""
TAKE_NO_AMOUNTS = {"resume", "command", "doctor", "remote", "tcp"}
"""Options that cannot be combined with amounts such as `pairs` and `sims`."""

PARSED_COMMANDS = {"demo", "gateway", "join", "play", "serve"}
PARSED_OPTIONS = {"cluster", "listen"}
"""These commands and options wait for a person or another machine, or take minutes. They are parsed but not run."""

_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
_LANGUAGES = {"sh": "sh", "bash": "sh", "shell": "sh", "python": "python", "py": "python"}
_PLAYER_PROGRAM = re.compile(r"ARENA_ENDPOINT|^serve\(", re.MULTILINE)


class Example(NamedTuple):
    """A block of code in a page."""

    language: str
    source: str
    line: int


def pages_of(folder):
    """The pages of the manual in `folder`, which is a checkout or a folder of pages."""
    return sorted([*Path(folder).glob("*.md"), *Path(folder).glob("docs/*.md")])


def examples_in(page):
    text = page.read_text()
    return [
        Example(_LANGUAGES[block[2]], textwrap.dedent(block[3]), text.count("\n", 0, block.start()) + 1)
        for block in _FENCED.finditer(text)
        if block[2] in _LANGUAGES
    ]


def unknown_names_in_prose(page):
    """Return the `arena ...` mentions in a page's prose that name an unknown command, flag or benchmark row."""
    unknown = []
    for mention in re.findall(r"`arena\s+([a-z][^`]*)`", _FENCED.sub("", page.read_text())):
        name, arguments = _split_command(mention.split())
        flags = {flag for option in COMMANDS[name].params for flag in (*option.opts, *option.secondary_opts)}
        rows = itertools.takewhile(lambda word: re.fullmatch(r"[a-z]\w*", word), arguments if name == "bench" else [])
        has_unknown_row = any(row not in bench.ROWS for row in rows)
        if not name or has_unknown_row or not set(re.findall(r"--[a-z-]+", mention)) <= {*flags, "--help"}:
            unknown.append(f"arena {mention}")
    return unknown


class ExampleRunner:
    """Runs one page's examples in the current folder. `arena` is the fixture that runs a command."""

    def __init__(self, arena):
        self._arena = arena
        self._absent_players = set()
        """The entrants whose moves would have to come from a program that someone else starts."""

    def run(self, page):
        self._make_users_files()
        for example in examples_in(page):
            try:
                if example.language == "sh":
                    self._run_shell(example)
                elif "dask_jobqueue" in example.source:  # It needs a batch system.
                    compile(example.source, str(page), "exec")
                elif _PLAYER_PROGRAM.search(example.source):
                    self._run_player(example)
                else:
                    self._run_python(example)
            except Exception as error:
                error.add_note(f"In the example at {page}:{example.line}")
                raise

    def _make_users_files(self):
        """Make the files that the manual supposes its reader to have."""
        save_checkpoint("model.pt")
        save_checkpoint("checkpoints/gen2.pt", 2)
        for number, (generation, trial) in enumerate(itertools.product((0, 1), (1, 2))):
            save_checkpoint(
                f"trials/2024090{generation + 1}_gen{generation}/train/game-trial{trial}.pth.24", 10 + number
            )
        Path("bot.py").write_text(RAW_PLAYER)
        Path("dataset.bin").write_bytes(dataset_rows()[1].tobytes())
        for folder in ("old_games", "setups"):
            Path(folder).mkdir()
            Path(folder, "a.sgf.0").write_text(sgf_of(finished_game(0)))
        self._arena("import", "old_games", "--doctor", "a", "--plague", "b")

    def _run_shell(self, example):
        """Run a block's `arena` commands. Of the rest, such as `pip install`, only the syntax is checked."""
        subprocess.run(["sh", "-n", "-c", example.source], check=True)
        for words in _arena_calls(example.source):
            name, arguments = _split_command(words)
            options = _parse(name, arguments)
            if options.keys() & {"remote", "tcp"}:
                self._absent_players.add(options["name"])
            plays_absent_player = "workers" in _option_names(name) and self._absent_players & set(arguments)
            if name in PARSED_COMMANDS or options.keys() & PARSED_OPTIONS or plays_absent_player:
                continue
            # Of an option that is given twice, click takes the last.
            for option, amount in _small_amounts(name, _option_names(name), options).items():
                words += [f"--{option.replace('_', '-')}", amount]
            with _benchmarks_that_measure_nothing() if name == "bench" else contextlib.nullcontext():
                self._arena(*words, *ADDED_FLAGS.get(name, []))

    def _run_player(self, example):
        """Have a player's program play, as it needs a referee. It stays as `bot.py`, for the page's commands."""
        Path("bot.py").write_text(example.source)
        name = f"line-{example.line}"
        self._arena("register", "--command", shlex.join([sys.executable, "bot.py"]), "--name", name)
        self._arena("check", name)

    def _run_python(self, example):
        script = Path(f"example_at_line_{example.line}.py")
        script.write_text(example.source)
        with pytest.MonkeyPatch.context() as patch:
            for name in COMMANDS:
                if inspect.isfunction(method := getattr(Arena, name, None)):
                    patch.setattr(Arena, name, _with_small_amounts(name, method))
            runpy.run_path(str(script), run_name="__main__")


@contextlib.contextmanager
def _benchmarks_that_measure_nothing():
    """Stub out each benchmark, so that `arena bench` only looks up its rows. tests/arena/bench runs the real ones."""
    with pytest.MonkeyPatch.context() as patch:
        for name in bench.ROWS:
            patch.setitem(bench.ROWS, name, lambda _harness: iter(()))
        patch.setattr("arena.bench.run.USUAL", [])
        yield


def _arena_calls(source):
    """Yield the arguments of each call of `arena` in a shell script, without any pipe or redirection."""
    for line in source.replace("\\\n", " ").splitlines():
        tokens = shlex.shlex(line, posix=True, punctuation_chars=True)
        tokens.whitespace_split = True
        for _, group in itertools.groupby(tokens, key=lambda token: token in ("&&", "||", "|", ";", "&", ">", ">>")):
            words = list(itertools.dropwhile(lambda word: re.match(r"\w+=", word), group))
            if words and Path(words[0]).name == "arena":
                yield words[1:]


def _split_command(words):
    """The command's name, such as `setups train`, and its arguments. The name is empty if there is no such command."""
    length = max(length for length in range(len(words) + 1) if " ".join(words[:length]) in COMMANDS)
    return " ".join(words[:length]), words[length:]


def _option_names(name):
    """A command's options, named as their flags are but with underscores, each with its click parameter."""
    options = [option for option in COMMANDS[name].params if isinstance(option, click.Option)]
    return {max(option.opts, key=len).removeprefix("--").replace("-", "_"): option for option in options}


def _parse(name, arguments):
    """Check a call, as it is written, against the real command. Returns the options that it gives."""
    with COMMANDS[name].make_context(f"arena {name}", list(arguments)) as context:
        return {
            flag: context.params.get(option.name)
            for flag, option in _option_names(name).items()
            if context.get_parameter_source(option.name) is click.core.ParameterSource.COMMANDLINE
        }


def _small_amounts(name, accepted, given):
    """The amounts to pass to a command or method that takes the options `accepted`, and was `given` some of them."""
    if given.keys() & TAKE_NO_AMOUNTS:
        return {}
    limits = LIMITS | LIMITS_BY_COMMAND.get(name, {})
    return {
        option: limit if given.get(option) is None else min(given[option], limit)
        for option, limit in limits.items()
        if option in accepted and limit is not None
    }


def _with_small_amounts(name, method):
    @functools.wraps(method)
    def limited(*arguments, **keywords):
        amounts = _small_amounts(name, inspect.signature(method).parameters, keywords)
        return method(*arguments, **keywords | amounts)

    return limited
