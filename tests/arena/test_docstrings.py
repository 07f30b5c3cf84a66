"""`help` on a method of `Arena` is enough to use it, and so is the docstring that an editor shows from the source."""

import inspect
import re
import subprocess
import sys
from typing import get_args

import pytest

from arena import Arena
from arena.api.puzzles import PuzzleTools
from arena.api.setups import SetupTools
from arena.base.docstrings import for_python

METHODS = {
    f"{owner.__name__}.{name}": method
    for owner in (Arena, SetupTools, PuzzleTools)
    for name, method in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_")
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def entries(documented, *sections):
    """Return the text of each entry in these sections of a Google-style docstring, keyed by the entry's name."""
    bodies = re.findall(rf"^(?:{'|'.join(sections)}):\n((?: .*\n?)+)", inspect.getdoc(documented), re.MULTILINE)
    found = re.findall(r"^    (\S+?)(?: \(.*?\))?:((?:.|\n {8})+)", "".join(bodies), re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in found}


def parameters_of(function):
    return [parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != "self"]


@every_method
def test_help_describes_exactly_the_parameters_and_keywords(method):
    described = {name.lstrip("*") for name in entries(method, "Args", "Keyword Args") if not name.startswith("**")}
    assert described == {parameter.name for parameter in parameters_of(method)}


def test_the_class_describes_the_constructors_parameters():
    assert list(entries(Arena, "Args")) == [parameter.name for parameter in parameters_of(Arena)]


@every_method
def test_the_source_describes_the_positional_arguments_and_names_the_group_of_keywords(method):
    source = inspect.unwrap(method)
    described = {name.lstrip("*"): text for name, text in entries(source, "Args").items()}
    for parameter in parameters_of(source):
        if parameter.kind is parameter.VAR_KEYWORD:
            group, *keywords = re.findall(r"`(\w+)`", described[parameter.name])
            assert group == get_args(parameter.annotation)[0].__name__
            assert keywords
            assert set(keywords) <= inspect.signature(method).parameters.keys()
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            assert parameter.name in described


@every_method
def test_the_source_describes_the_result_and_the_errors(method):
    source = inspect.unwrap(method)
    has_result = inspect.signature(source).return_annotation is not None
    assert bool(re.search(r"^(Returns|Yields):$", inspect.getdoc(source), re.MULTILINE)) == has_result
    assert entries(source, "Raises")


@every_method
def test_help_names_keywords_and_not_flags(method):
    keywords = " ".join(entries(method, "Keyword Args").values())
    assert re.findall(r"--[a-z]+", re.sub(r"`arena [^`]*`", "", keywords)) == []


def test_a_keywords_entry_has_its_type_and_default():
    text = " ".join(Arena.rate.__doc__.split())
    assert re.search(r"error \(float, ELO\): [^:]* Default: 30\.0\.", text)
    assert re.search(r"openings \('balanced' or 'dealt'\): .*? Default: balanced\.", text)
    assert text.index(" Args:") < text.index("Keyword Args:") < text.index("Returns:")


@pytest.mark.parametrize(
    ("text", "respelt"),
    [
        ("Instead of --target-error, use `--class`.", "Instead of `target_error`, use `class_`."),
        ("From `arena setups train` or `arena import`.", "From `Arena.setups.train` or `Arena.import_games`."),
        ("See `arena bench --list`.", "See `arena bench --list`."),
    ],
)
def test_help_texts_are_respelt_for_python(text, respelt):
    assert for_python(text) == respelt


def test_the_library_imports_without_docstrings_and_without_torch_or_numba():
    script = "import sys; from arena import Arena; print(Arena.rate.__doc__, {'torch', 'numba'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-BOO", "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "None set()\n"
