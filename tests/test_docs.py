"""The manual's examples run, and its account of the protocol is the schemas'."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_origin

import msgspec
import pytest

from referee import Reason, protocol
from tests.support import RAW_PLAYER, ROOT, dataset_rows, every_command, finished_game, save_checkpoint, sgf_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = dict(every_command())
SMALLER = {
    ("tournament",): "--pairs 1 --workers 1",
    ("match",): "--pairs 1 --workers 1",
    ("register",): "--sims 1",
    ("watch",): "--pairs 1 --workers 1 --sims 1",
    ("train",): "--generations 1 --games 4 --pairs 0 --sims 2 --batch-size 16",
    ("setups", "evaluate"): "--playouts 2",
    ("setups", "train"): "--minutes 0.05 --blocks 1 --channels 8 --workers 1",
    ("setups", "openings"): "--games 30 --tolerance 30 --workers 1",
    ("analyse",): "--with alphabeta-1 --workers 1",
    ("selfplay",): "--games 2",
    ("bench",): "--list",
}
SMALLER_IN_PYTHON = """
import functools, arena.execution.types
arena.execution.types.usable_cores = lambda: 1
arena.Arena.register = functools.partialmethod(arena.Arena.register, sims=1)
"""
TAKES_NO_SIZE = re.compile(r"--resume|--command|--remote|--tcp")
NEEDS_A_PEER = re.compile(r"arena (join|gateway|play|demo|serve)\b|--listen|--cluster|tournament old ")
"""These are only parsed here. Their own tests run them, with the peer or terminal that they need."""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name)
def test_the_examples_run(arena, page, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    save_checkpoint("model.pt")
    save_checkpoint("checkpoints/gen2.pt", 2)
    Path("bot.py").write_text(RAW_PLAYER)
    Path("dataset.bin").write_bytes(dataset_rows()[1].tobytes())
    for folder in ("old_games", "setups"):
        Path(folder).mkdir()
        Path(folder, "a.sgf.0").write_text(sgf_of(finished_game(0)))
    arena("import", "old_games", "--doctor", "a", "--plague", "b")
    examples = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("arena ")]
    for line in examples:
        words = shlex.split(line, comments=True)[1:]
        name = max((name for name in COMMANDS if tuple(words[: len(name)]) == name), key=len)
        if NEEDS_A_PEER.search(line):
            COMMANDS[name].make_context(name[-1], words[len(name) :]).close()
        else:
            arena(*words, *([] if TAKES_NO_SIZE.search(line) else SMALLER.get(name, "").split()))
    for source in blocks(page, "python") if page.name != "protocol.md" else ():  # Those two play in test_external.py.
        subprocess.run([sys.executable, "-c", SMALLER_IN_PYTHON + source], check=True)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def spelled(struct):
    fields = msgspec.structs.fields(struct)
    return " ".join(f"`{field.name}`" if field.required else f"*`{field.name}`*" for field in fields)


def test_the_protocols_reference_is_complete():
    page = (ROOT / "docs/protocol.md").read_text()
    for message in (*get_args(protocol.Request), *get_args(protocol.Reply)):
        tag = message.__struct_config__.tag
        assert f"| `{tag}` | {spelled(message)} |" in page
        for field in msgspec.structs.fields(message):
            if get_origin(field.type) is list and isinstance(entry := get_args(field.type)[0], type):
                assert f"| `{tag}.{field.name}` | {spelled(entry)} |" in page
    assert [word for word in (*protocol.Code, *protocol.MoveState, *Reason) if f"`{word}`" not in page] == []
