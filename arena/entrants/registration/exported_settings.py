"""The search settings that an exported model carries, so that it is the same player wherever it is registered.

They are a small JSON object, in a place that other readers ignore: a key of a safetensors file's metadata, a metadata
property of an ONNX model, or the comment of the zip archive that holds a saved program. A program is known by its
bytes, so the settings are taken out again when it is read. They go before its stored outputs, which must be last.
"""

import dataclasses
import json
import re
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from arena.base import defaults
from arena.entrants.options import ModelOptions, Precision, Sims, TuningOptions
from players.networks.layout import Layout
from players.networks.options import check_read_options
from players.search.settings import network_settings, newest_search_version, tuning_of
from records.db.entrants import Entrant
from referee.support.errors import ArenaError

if TYPE_CHECKING:
    from players.networks.model import Model

_KEY = "pathogen_arena_search"
_IN_A_PROGRAM = re.compile(_KEY.encode() + rb".{1,3}?(\{[ -~]{1,400}?\})", re.DOTALL)
_ONNX_METADATA_FIELD = 14


class SearchChoice(msgspec.Struct, frozen=True):
    """All that fixes how a network plays, apart from its weights. The fields are those of `Entrant`."""

    sims: Sims = defaults.SIMS
    precision: Precision = "fp32"
    search: int = msgspec.field(default_factory=newest_search_version)
    tuning: str | None = None

    def constants(self) -> dict[str, float]:
        """Return the search constants that are not the usual ones, by their options' names."""
        return {name: float(value) for name, value in (part.split(":") for part in (self.tuning or "").split())}


def with_settings(data: bytes, suffix: str, entrant: Entrant) -> bytes:
    """Return the bytes of a stored model with an entrant's settings added. `suffix` is that of the exported file."""
    settings = {field: getattr(entrant, field) for field in SearchChoice.__struct_fields__}
    text = msgspec.json.encode(settings)
    if suffix == ".onnx":
        from players.networks.validation import stored_outputs

        end = len(stored_outputs.removed_from(data, Layout("onnx")))
        return data[:end] + _onnx_property(text) + data[end:]
    if suffix == ".safetensors":
        (length,) = struct.unpack_from("<Q", data)
        header = json.loads(data[8 : 8 + length])
        header.setdefault("__metadata__", {})[_KEY] = text.decode()
        encoded = json.dumps(header, separators=(",", ":")).encode()
        encoded += b" " * (-len(encoded) % 8)
        return struct.pack("<Q", len(encoded)) + encoded + data[8 + length :]
    archive, comment = _split_off_comment(data)
    return _with_comment(archive, _zip_comment(text) + comment)


def search_for(model: "Model", source: Path, options: Mapping[str, Any]) -> "tuple[Model, SearchChoice]":
    """Return a model as it was before any export, and how it is to search.

    Each setting is the one in `options`, or else the one that the file `source` carries, or else the default.

    Raises:
        ArenaError: If the file's settings are damaged, or need a search that this release lacks.
    """
    model, text = _take_from_program(model) if model.program else (model, _text_in_safetensors(model, source))
    try:
        settings = msgspec.json.decode(text or b"{}", type=SearchChoice)
        msgspec.convert(settings.constants(), TuningOptions)
        network_settings(settings.sims, settings.search, settings.tuning)
    except (msgspec.MsgspecError, ValueError, KeyError) as error:
        raise ArenaError(f"the search settings in it are damaged ({error}); export the model again") from None
    given = {name: value for name, value in options.items() if value is not None}
    sims, precision = given.get("sims", settings.sims), given.get("precision", settings.precision)
    return model, SearchChoice(sims, precision, settings.search, tuning_of({**settings.constants(), **given}))


def search_for_file(path: Path, options: ModelOptions) -> SearchChoice:
    """Return `search_for`'s choice for the model in a file."""
    from players.networks.reading import read_model  # Torch is imported only once there is a model to read.

    check_read_options(options)
    return search_for(read_model(path, options), path, options)[1]


def _text_in_safetensors(model: "Model", source: Path) -> bytes | None:
    from players.networks.checkpoints.contents import Contents  # These import torch.
    from players.networks.checkpoints.opening import open_checkpoint

    # A training run's own checkpoint is large, and has no settings.
    if not (model.is_settled and model.tensors and source.is_file()) or source.suffix == ".pt":
        return None
    with open_checkpoint(source) as opened:
        return opened.metadata.get(_KEY, "").encode() if isinstance(opened, Contents) else None


def _take_from_program(model: "Model") -> "tuple[Model, bytes | None]":
    from players.networks.validation import stored_outputs

    if model.layout.encoding == "onnx":
        if not (found := _IN_A_PROGRAM.search(model.program)):
            return model, None
        return dataclasses.replace(model, program=model.program.replace(_onnx_property(found[1]), b"")), found[1]
    archive, comment = _split_off_comment(model.program)
    if not (found := _IN_A_PROGRAM.match(comment)):
        return model, None
    data = _with_comment(archive, comment.removeprefix(_zip_comment(found[1])))
    return dataclasses.replace(model, program=stored_outputs.removed_from(data, model.layout)), found[1]


def _split_off_comment(data: bytes) -> tuple[bytes, bytes]:
    """Return a zip archive without its last two fields, the comment's length and the comment; and that comment."""
    end = data.rindex(b"PK\x05\x06") + 20
    return data[:end], data[end + 2 :]


def _with_comment(archive: bytes, comment: bytes) -> bytes:
    return archive + struct.pack("<H", len(comment)) + comment


def _zip_comment(text: bytes) -> bytes:
    return _KEY.encode() + b"=" + text


def _onnx_property(text: bytes) -> bytes:
    """Return one entry of `ModelProto.metadata_props`. It is encoded here because ONNX is an extra."""
    return _protobuf_field(_ONNX_METADATA_FIELD, _protobuf_field(1, _KEY.encode()) + _protobuf_field(2, text))


def _protobuf_field(number: int, payload: bytes) -> bytes:
    """Encode a length-delimited field of under 16 KiB."""
    size = len(payload)
    length = [size] if size < 0x80 else [size & 0x7F | 0x80, size >> 7]
    return bytes([number << 3 | 2, *length]) + payload
