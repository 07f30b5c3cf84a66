"""Embedding a network's outputs on fixed test positions (the *probe positions*) in its stored file.

The outputs are used later to check that the network still computes the same results. This module does not import torch.

The outputs are a float32 array of *output rows* [N, 62], with 61 logits and a value for each probe position. Because
they are inside the file, they go with it into backups, merged databases, exports and cluster workers. A safetensors
file holds them in its metadata. An exported model holds them at the very end of its file, as an ONNX metadata entry or
as the zip archive's comment, so that removing them restores exactly the bytes that were registered.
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
"""The number of bytes at the end of an exported model's file that are searched for its recorded test outputs."""
_AT_THE_END = re.compile(re.escape(OUTPUTS_KEY.encode()) + rb"(?:=|\x12...)([A-Za-z0-9+/=]+)\Z", re.DOTALL)
_END_OF_ZIP, _END_OF_ZIP_BYTES = b"PK\x05\x06", 22


def as_metadata(rows: Array | None) -> dict[str, str]:
    """Encode a network's outputs on the test positions [N, 62] as an entry for a safetensors file's metadata.

    The dict is empty if `rows` is None.
    """
    return {} if rows is None else {OUTPUTS_KEY: _encoded(rows).decode()}


def in_metadata(metadata: Mapping[str, str], layout: Layout) -> Array | None:
    """Return the network's recorded test outputs (float32 [N, 62]) from safetensors metadata, or None if absent."""
    return _decoded(metadata[OUTPUTS_KEY].encode(), layout) if OUTPUTS_KEY in metadata else None


def in_safetensors(data: bytes, layout: Layout) -> Array | None:
    """Return the network's recorded test outputs (float32 [N, 62]) from a safetensors file's bytes, or None
    if absent.
    """
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return in_metadata(header.get("__metadata__", {}), layout)


def in_exported_model(data: bytes, layout: Layout) -> Array | None:
    """Return the network's recorded test outputs (float32 [N, 62]) from an exported model's file, or None if absent.

    `data` may be the whole file, or only its last `TAIL_BYTES`.
    """
    found = _AT_THE_END.search(data[-TAIL_BYTES:])
    return _decoded(found[1], layout) if found else None


def appended_to(data: bytes, rows: Array | None, layout: Layout) -> bytes:
    """Append a network's outputs on the test positions [N, 62] to the contents of an exported model's file.

    If `rows` is None, nothing is appended.
    """
    if rows is None:
        return data
    if layout.encoding == "onnx":
        return data + _onnx_entry(_encoded(rows))
    if not data[-_END_OF_ZIP_BYTES:].startswith(_END_OF_ZIP):  # The archive already has a comment. Remove it.
        with zipfile.ZipFile(file := io.BytesIO(data), "a") as archive:
            archive.comment = b""
        data = file.getvalue()
    return data[:-2] + _zip_comment(_encoded(rows))


def removed_from(data: bytes, layout: Layout) -> bytes:
    """Remove the recorded test outputs that `appended_to` added to an exported model's file, if there are any."""
    if (found := _AT_THE_END.search(data[-TAIL_BYTES:])) is None:
        return data
    if layout.encoding == "onnx":
        return data.removesuffix(_onnx_entry(found[1]))
    comment = _zip_comment(found[1])
    return data.removesuffix(comment) + b"\0\0" if data.endswith(comment) else data


def _zip_comment(text: bytes) -> bytes:
    """Return the last two fields of a zip archive whose comment holds the encoded outputs: the length and
    the comment.
    """
    comment = f"{OUTPUTS_KEY}=".encode() + text
    return len(comment).to_bytes(2, "little") + comment


def _onnx_entry(text: bytes) -> bytes:
    """Serialize an ONNX model that holds only a metadata entry with the encoded outputs.

    Appending the result to an ONNX file adds the entry, because protobuf parsers merge concatenated messages.
    """
    from players.networks.backends.onnx_extra import onnx  # ONNX is an optional dependency.

    entry = onnx.StringStringEntryProto(key=OUTPUTS_KEY, value=text.decode())
    return bytes(onnx.ModelProto(metadata_props=[entry]).SerializeToString())


def _encoded(rows: Array) -> bytes:
    """Encode a network's outputs [N, 62] as little-endian float32 in base64."""
    return base64.b64encode(rows.astype("<f4").tobytes())


def _decoded(text: bytes, layout: Layout) -> Array:
    """Decode the result of `_encoded` to network outputs [N, 62], with one row for each fixed test position."""
    try:
        rows = np.frombuffer(base64.b64decode(text), "<f4")
        return rows.reshape(len(probe_states(layout.reads_setup)), OUTPUT_WIDTH)
    except ValueError:
        raise ArenaError(
            "the test outputs stored in the model's file are damaged; register its original checkpoint or module again"
        ) from None
