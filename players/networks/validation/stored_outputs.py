"""Keeping a network's outputs for the probe positions inside its stored file. Torch is not imported.

They thereby go wherever the file goes: into backups, merged databases, exports and the workers of a cluster. A
safetensors file has them in its metadata. A program has them at its very end, as an ONNX metadata entry or as the
comment of its zip archive, so that removing them gives back exactly the bytes that were registered.
"""

import base64
import io
import json
import re
import zipfile
from collections.abc import Mapping

import numpy as np

from players.networks.backends.outputs import OUTPUT_WIDTH
from players.networks.layout import METADATA_KEY, Layout
from players.networks.validation.probes import probe_states
from referee.rules.state import Array
from referee.support.errors import ArenaError

OUTPUTS_KEY = f"{METADATA_KEY}.outputs-1"
TAIL_BYTES = 2**15
"""A program's stored outputs lie within so many bytes of its end."""
_AT_THE_END = re.compile(re.escape(OUTPUTS_KEY.encode()) + rb"(?:=|\x12...)([A-Za-z0-9+/=]+)\Z", re.DOTALL)
_END_OF_ZIP, _END_OF_ZIP_BYTES = b"PK\x05\x06", 22


def as_metadata(rows: Array | None) -> dict[str, str]:
    """Return the entry for the metadata of a safetensors file."""
    return {} if rows is None else {OUTPUTS_KEY: _encoded(rows).decode()}


def in_metadata(metadata: Mapping[str, str], layout: Layout) -> Array | None:
    """Return the output rows in a safetensors file's metadata, or None if it has none."""
    return _decoded(metadata[OUTPUTS_KEY].encode(), layout) if OUTPUTS_KEY in metadata else None


def in_safetensors(data: bytes, layout: Layout) -> Array | None:
    """Return the output rows in a stored safetensors file, or None if it has none."""
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return in_metadata(header.get("__metadata__", {}), layout)


def in_program(data: bytes, layout: Layout) -> Array | None:
    """Return the output rows in a program's file, or in its last `TAIL_BYTES`. None if it has none."""
    found = _AT_THE_END.search(data[-TAIL_BYTES:])
    return _decoded(found[1], layout) if found else None


def appended_to(program: bytes, rows: Array | None, layout: Layout) -> bytes:
    """Return a program's file with these output rows at its end."""
    if rows is None:
        return program
    if layout.encoding == "onnx":
        return program + _onnx_entry(_encoded(rows))
    if not program[-_END_OF_ZIP_BYTES:].startswith(_END_OF_ZIP):  # It has a comment of its own, which must give way.
        with zipfile.ZipFile(file := io.BytesIO(program), "a") as archive:
            archive.comment = b""
        program = file.getvalue()
    return program[:-2] + _zip_comment(_encoded(rows))


def removed_from(data: bytes, layout: Layout) -> bytes:
    """Return a program's file as it was before `appended_to`."""
    if (found := _AT_THE_END.search(data[-TAIL_BYTES:])) is None:
        return data
    if layout.encoding == "onnx":
        return data.removesuffix(_onnx_entry(found[1]))
    comment = _zip_comment(found[1])
    return data.removesuffix(comment) + b"\0\0" if data.endswith(comment) else data


def _zip_comment(text: bytes) -> bytes:
    """Return the last two fields of a zip archive: the comment's length, and the comment."""
    comment = f"{OUTPUTS_KEY}=".encode() + text
    return len(comment).to_bytes(2, "little") + comment


def _onnx_entry(text: bytes) -> bytes:
    """Return a model that holds only one metadata entry. Protocol buffers merge messages that are concatenated."""
    from players.networks.backends.onnx_extra import onnx  # ONNX is an extra.

    entry = onnx.StringStringEntryProto(key=OUTPUTS_KEY, value=text.decode())
    return bytes(onnx.ModelProto(metadata_props=[entry]).SerializeToString())


def _encoded(rows: Array) -> bytes:
    return base64.b64encode(rows.astype("<f4").tobytes())


def _decoded(text: bytes, layout: Layout) -> Array:
    try:
        rows = np.frombuffer(base64.b64decode(text), "<f4")
        return rows.reshape(len(probe_states(layout.reads_setup)), OUTPUT_WIDTH)
    except ValueError:
        raise ArenaError("the outputs that are stored in it are damaged; register its source again") from None
