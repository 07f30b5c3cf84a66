import os
import subprocess
import sys

import pytest

from arena.cli.commands import SECTIONS
from tests.support import ARENA, every_command, import_rows


@pytest.mark.parametrize("words", [words for words, _ in every_command()], ids=" ".join)
def test_every_help_has_an_example(arena, words):
    assert "  arena " in arena(*words, "--help").out.split("Example")[1]


@pytest.mark.parametrize("command", ["--help", "elo", "players", "games", "runs", "export out", "tournaments", "clean"])
def test_reading_imports_neither_torch_nor_numba(arena, command):
    import_rows(arena, [("a", "b", 1, 1)])
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "arena", *command.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and not imported & {"torch", "numba"}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("elo", 1),
        ("games --db .", 1),
        ("report a.txt", 2),
        ("import absent", 1),
        ("show absent.sgf", 1),
        ("play", 2),
        ("register", 2),
        ("register --remote", 2),
        ("register --command no-such-program --name a", 2),
        ("register a.pt --db absent/a.db", 1),
        ("join nonsense random --name a --secret b", 1),
        ("setups predict .", 2),
        ("setups evaluate .", 1),
        ("tournament random", 2),
        ("tournament random query --listen nonsense", 2),
        ("train --data .", 1),
        ("check nobody", 2),
        ("bench nothing", 2),
    ],
)
def test_an_ordinary_mistake_gets_one_line(arena, arguments, status):
    said = arena(*arguments.split(), status=status)
    assert said.error == said.err.splitlines()[-1] and said.out == ""


def test_bench_measures_real_runs(arena):
    figures = arena("bench", "playouts", "mcts", "bus", "--quick", "--json").json
    assert {figure["unit"] for figure in figures} >= {"playouts/s", "simulations/s", "games/s"}
    assert all(figure["value"] > 0 for figure in figures)


def test_the_list_of_commands_gives_each_ones_own_summary():
    listed = {name: listing.summary for section in SECTIONS.values() for name, listing in section.items()}
    own = {words[0]: command.get_short_help_str(99) for words, command in every_command() if len(words) == 1}
    assert listed.keys() == own.keys() and all(summary in ("", own[name]) for name, summary in listed.items())


def test_a_closed_standard_output_is_no_crash(arena):
    import_rows(arena, [("a", "b", 1, 1)])
    done = subprocess.run([ARENA, "games"], stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("arguments", [("--debug", "elo"), ("elo", "--debug")])
def test_debug_adds_the_traceback_to_the_one_line(arena, arguments):
    assert "Traceback" in arena(*arguments, status=1).err
    assert "Traceback" not in arena("elo", status=1).err


def test_help_lists_the_main_options_first(arena):
    main, others = arena("rate", "--help").out.split("\nOptions:\n")[1].split("\nOther options:\n")
    assert main.split()[0] == "--error"
    assert others.split()[0].startswith("--")
    assert "--curve" in others and "--curve" not in main


def test_a_command_with_many_options_says_which_are_the_main_ones(arena):
    crowded = [words for words, command in every_command() if len(command.params) > 12]
    assert [words for words in crowded if "Other options:" not in arena(*words, "--help").out] == []


@pytest.mark.parametrize(
    "start", ["import runpy; sys.argv[0] = 'arena.exe'; runpy.run_module('arena')", "import records"]
)
def test_windows_gets_one_line_that_points_to_wsl(start):
    script = f"import lazy_loader, sys; sys.platform = 'win32'; sys.modules['fcntl'] = None; {start}"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()
    assert "WSL" in said[-1]
    assert len(said) == 1 or start == "import records"
