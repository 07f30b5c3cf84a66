"""The base of every result that `Arena` returns."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from enum import Enum
from html import escape
from typing import Any, Self, TypeVar

OMIT_IF_NONE = {"json": "unless None"}
"""Metadata of a field that is in the JSON only when it was asked for."""


@dataclass(frozen=True)
class Result:
    """A frozen result, whose fields are the keys of its command's JSON. In a notebook it shows as a table."""

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {f.name: _plain(value) for f, value in values if value is not None or f.metadata != OMIT_IF_NONE}

    def carrying(self, **attributes: object) -> Self:
        """Attach attributes that are not fields, and return this result. Its JSON and data frames leave them out."""
        vars(self).update(attributes)
        return self

    def _repr_html_(self) -> str:
        return _html(self.to_dict())


R = TypeVar("R", bound=Result)


class Results(list[R]):
    """A list of results, which a notebook shows as one table."""

    def _repr_html_(self) -> str:
        return _html(_plain(self))


def _plain(value: object) -> object:
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.value if isinstance(value, Enum) else value


def _html(value: object) -> str:
    """A dict as a table of keys and values, and a list of dicts as a table with a row for each."""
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
    """A value within a row. A dict of plain values takes a line for each, and not a table of its own."""
    if isinstance(value, dict) and not any(isinstance(item, dict | list) for item in value.values()):
        return "<br>".join(f"{_html(key)}: {_html(item)}" for key, item in value.items())
    return _html(value)


def _table(rows: Iterable[str]) -> str:
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
