"""Habits of the code that no linter holds."""

import ast
import re
from collections import Counter

from tests.support import ROOT

SOURCES = [path for package in ("arena", "players", "records", "referee") for path in (ROOT / package).rglob("*.py")]


def test_every_class_says_what_it_is_for():
    classes = [
        (path, node)
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ClassDef)
    ]
    assert len(classes) > 100
    assert [f"{path.name}: {node.name}" for path, node in classes if not ast.get_docstring(node)] == []


def test_no_class_name_is_defined_twice():
    names = Counter(name for path in SOURCES for name in re.findall(r"^class (\w+)", path.read_text(), re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_test_module_imports_another():
    pattern = re.compile(r"^\s*(from|import) tests\S*(\.| import )test_", re.MULTILINE)
    assert [path.name for path in (ROOT / "tests").rglob("*.py") if pattern.search(path.read_text())] == []
