"""The first promise: a program that follows the manual keeps working. So the manual's examples are run.

To run an earlier release's, check it out and name its folder: `ARENA_MANUAL=FOLDER pytest tests/system/test_docs.py`.
"""

import os
import re
import sys
from pathlib import Path
from typing import get_args, get_origin

import click
import msgspec
import pytest

from referee import Reason
from referee.server import protocol
from tests.manual import ExampleRunner, examples_in, pages_of, unknown_names_in_prose
from tests.support import ROOT, query

pytestmark = pytest.mark.slow

MANUAL = pages_of(Path(os.environ.get("ARENA_MANUAL", ROOT)).resolve())


@pytest.fixture
def runner(arena, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    return ExampleRunner(arena)


def page_with(text):
    Path("page.md").write_text(text)
    return Path("page.md")


def test_the_manual_has_examples():
    assert {example.language for page in MANUAL for example in examples_in(page)} == {"sh", "python"}


@pytest.mark.parametrize("page", [page for page in MANUAL if examples_in(page)], ids=lambda page: page.name)
def test_the_examples_run(runner, page):
    runner.run(page)


def test_the_commands_and_flags_in_sentences_exist():
    pages = [page for page in MANUAL if page.name != "changelog.md"]  # That also names what has been removed.
    assert [(page.name, mention) for page in pages for mention in unknown_names_in_prose(page)] == []


def test_a_sentence_that_names_no_real_command_or_flag_is_found():
    page = page_with("Use `arena elo --by-side`, `arena setups train FILE`, `arena elo --gone` or `arena gone`.")
    assert unknown_names_in_prose(page) == ["arena elo --gone", "arena gone"]


@pytest.mark.parametrize(
    ("language", "source", "error"),
    [
        ("sh", "arena elo --gone", click.NoSuchOption),
        ("sh", "pip install . && .venv/bin/arena serve \\\n  --gone", click.NoSuchOption),
        ("sh", "arena gone", AssertionError),
        ("bash", "arena retire nobody | cat", AssertionError),
        ("python", "from arena import Arena\nArena().match('random', 'query', gone=1)", TypeError),
    ],
)
def test_a_broken_example_fails(runner, language, source, error):
    with pytest.raises(error, match=r"page\.md:1"):
        runner.run(page_with(f"```{language}\n{source}\n```\n"))


def test_an_example_really_runs_but_with_small_amounts(runner):
    runner.run(page_with("1. Play:\n   ```sh\n   arena tournament random query --pairs 5000  # Long.\n   ```\n"))
    assert query("SELECT count(*) FROM results WHERE 'query' IN (doctor, plague)") == [(2,)]


def sections_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in pages_of(ROOT):
        for file, section in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            assert (target := page.parent / (file or page.name)).exists(), (page.name, file)
            assert not section or section in sections_of(target), (page.name, file, section)


def spelled(struct):
    fields = msgspec.structs.fields(struct)
    return " ".join(f"`{field.name}`" if field.required else f"*`{field.name}`*" for field in fields)


def test_the_protocols_reference_is_complete():
    page = (ROOT / "docs/protocol.md").read_text()
    for message in (*get_args(protocol.Request), *get_args(protocol.Reply)):
        tag = message.__struct_config__.tag
        assert f"| `{tag}` | {spelled(message)} |" in page
        for field in msgspec.structs.fields(message):
            if get_origin(field.type) is list and hasattr(entry := get_args(field.type)[0], "__struct_fields__"):
                assert f"| `{tag}.{field.name}` | {spelled(entry)} |" in page
    assert [word for word in (*protocol.Code, *protocol.MoveState, *Reason) if f"`{word}`" not in page] == []
