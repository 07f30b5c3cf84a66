"""The base of every result that `Arena` returns."""

from dataclasses import Field, dataclass, fields
from enum import Enum
from typing import Any

OMIT_IF_NONE = {"json": "unless None"}
"""Metadata of a field that is in the JSON only when it was asked for."""
NOT_IN_JSON = {"json": "never"}


@dataclass(frozen=True)
class Result:
    """A frozen result, whose attributes are the keys of its command's JSON."""

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: _plain(value) for field, value in values if _is_in_json(field, value)}


def _is_in_json(field: "Field[Any]", value: object) -> bool:
    return field.metadata != NOT_IN_JSON and not (field.metadata == OMIT_IF_NONE and value is None)


def _plain(value: object) -> object:
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.value if isinstance(value, Enum) else value
