"""Upgrading `.pt2` files from torch 2.4 and 2.5 so that later versions of torch can load them.

Torch still reads the archive format of version 2.7 and earlier, but only with graph schema 8, which was introduced in
2.6. Schemas 5 to 7 describe a graph in the same way, except for fields that have defaults and the encoding of None.
"""

import io
import json
import zipfile
from typing import Any

_GRAPH = "serialized_exported_program.json"
_OLD_SCHEMAS = (b"5", b"6", b"7")
_MAJOR, _MINOR = 8, 2


def upgraded(data: bytes) -> bytes:
    """Convert a `torch.export` file from schema 5, 6 or 7 to schema 8. Any other file is returned unchanged."""
    with zipfile.ZipFile(io.BytesIO(data)) as old:
        if _GRAPH not in old.namelist() or old.read("version").partition(b".")[0] not in _OLD_SCHEMAS:
            return data
        graph = json.loads(old.read(_GRAPH), object_hook=_with_new_none)
        graph["schema_version"] = {"major": _MAJOR, "minor": _MINOR}
        changed = {_GRAPH: json.dumps(graph), "version": f"{_MAJOR}.{_MINOR}"}
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
            for name in old.namelist():
                new.writestr(name, changed.get(name) or old.read(name))
    return copy.getvalue()


def _with_new_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {"as_none": True} if fields == {"as_none": []} else fields
