"""The base classes of the results that `Arena` returns, and their conversion to JSON and HTML."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from enum import Enum
from html import escape
from typing import Any, Self, TypeVar

OMIT_IF_NONE = {"json": "unless None"}
"""Dataclass field metadata that leaves the field out of the JSON when its value is None."""


@dataclass(frozen=True)
class Result:
    """The base class of results: a frozen dataclass whose fields are the keys of its command's `--json` output.

    A Jupyter notebook displays a result as a table.
    """

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to the data that its command prints with `--json`.

        Returns:
            The fields by name. Nested results become dicts, tuples become lists, and enums become their values.
        """
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {f.name: _plain(value) for f, value in values if value is not None or f.metadata != OMIT_IF_NONE}

    def carrying(self, **attributes: object) -> Self:
        """Attach extra attributes that are not dataclass fields, and so do not appear in JSON or data frames.

        Args:
            **attributes: The attributes to set.

        Returns:
            This result, modified in place.
        """
        vars(self).update(attributes)
        return self

    def _repr_html_(self) -> str:
        return _html(self.to_dict())


R = TypeVar("R", bound=Result)


class Results(list[R]):
    """A list of results that a Jupyter notebook displays as one table."""

    def _repr_html_(self) -> str:
        return _html(_plain(self))


def _plain(value: object) -> object:
    """Recursively convert results, tuples and enums to JSON-compatible values."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.value if isinstance(value, Enum) else value


def _html(value: object) -> str:
    """Render a value as HTML. A dict becomes a key-value table, and a list of dicts a table with one row per dict."""
    if isinstance(value, dict):
        return _table(f"<th>{_html(key)}</th><td>{_html(item)}</td>" for key, item in value.items())
    if isinstance(value, list) and value and isinstance(value[0], dict):
        rows = ("".join(f"<td>{_cell(row.get(key))}</td>" for key in value[0]) for row in value)
        return _table(["".join(f"<th>{_html(key)}</th>" for key in value[0]), *rows])
    if isinstance(value, list):
        return "<br>".join(map(_html, value))
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else escape(str(value))


def _cell(value: object) -> str:
    """Render a table cell as HTML. A flat dict becomes `key: value` lines instead of a nested table."""
    if isinstance(value, dict) and not any(isinstance(item, dict | list) for item in value.values()):
        return "<br>".join(f"{_html(key)}: {_html(item)}" for key, item in value.items())
    return _html(value)


def _table(rows: Iterable[str]) -> str:
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
