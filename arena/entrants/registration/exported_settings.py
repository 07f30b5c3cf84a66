"""Search settings embedded in a model file by `arena export`, so that the model plays the same wherever it is
registered.

The settings are a small JSON object, stored where other tools ignore it: in the metadata of a safetensors file, in a
metadata property of an ONNX model, or in the zip comment of a torch.export or TorchScript archive. An exported model is
identified by its bytes, so the settings are removed again when the file is read. The settings are inserted before the
model's recorded outputs on test positions, which must come last in the file.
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
_SETTINGS_IN_EXPORTED_MODEL = re.compile(_KEY.encode() + rb".{1,3}?(\{[ -~]{1,400}?\})", re.DOTALL)
_ONNX_METADATA_FIELD = 14


class SearchChoice(msgspec.Struct, frozen=True):
    """The settings that determine how a network plays, apart from its weights. `Entrant` has the same fields.

    Attributes:
        sims: The number of search simulations per decision.
        precision: The numeric precision of the network.
        search: The version of the search algorithm.
        tuning: The search constants that differ from the defaults, such as `exploration:1.5 temperature:0.5`.
    """

    sims: Sims = defaults.SIMS
    precision: Precision = "fp32"
    search: int = msgspec.field(default_factory=newest_search_version)
    tuning: str | None = None

    def constants(self) -> dict[str, float]:
        """Return the search constants that differ from the defaults, keyed by option name."""
        return {name: float(value) for name, value in (part.split(":") for part in (self.tuning or "").split())}


def with_settings(data: bytes, suffix: str, entrant: Entrant) -> bytes:
    """Return the bytes of a model file with an entrant's search settings embedded.

    Args:
        data: The stored model file.
        suffix: The extension of the file being exported, such as `.onnx`, which determines where the settings go.
        entrant: The entrant whose settings to embed.
    """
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
    """Choose the search settings for a model, and remove any that are embedded in it.

    Each setting is taken from `options` if it is given there, or else from the model's file, or else from the defaults.

    Args:
        model: The model.
        source: The file that the model was read from.
        options: The user's options.

    Returns:
        The model without embedded settings, and the chosen settings.

    Raises:
        ArenaError: If the embedded settings are damaged, or need a search version that this release lacks.
    """
    model, text = _extract_settings(model) if model.exported_bytes else (model, _text_in_safetensors(model, source))
    try:
        settings = msgspec.json.decode(text or b"{}", type=SearchChoice)
        msgspec.convert(settings.constants(), TuningOptions)
        network_settings(settings.sims, settings.search, settings.tuning)
    except (msgspec.MsgspecError, ValueError, KeyError) as error:
        raise ArenaError(
            f"the search settings in the model file are damaged ({error}); export the model again"
        ) from None
    given = {name: value for name, value in options.items() if value is not None}
    sims, precision = given.get("sims", settings.sims), given.get("precision", settings.precision)
    return model, SearchChoice(sims, precision, settings.search, tuning_of({**settings.constants(), **given}))


def search_for_file(path: Path, options: ModelOptions) -> SearchChoice:
    """Return the search settings for a model file: those in `options`, then those in the file, then the defaults."""
    from players.networks.reading import read_model  # Torch is imported only once there is a model to read.

    check_read_options(options)
    return search_for(read_model(path, options), path, options)[1]


def _text_in_safetensors(model: "Model", source: Path) -> bytes | None:
    """Return the JSON search settings in the metadata of the safetensors file `source`, or a false value if it has
    none.
    """
    from players.networks.checkpoints.contents import Contents  # These import torch.
    from players.networks.checkpoints.opening import open_checkpoint

    # Do not open the `.pt` checkpoint of a training run: it is large, and holds no search settings.
    if not (model.is_settled and model.tensors and source.is_file()) or source.suffix == ".pt":
        return None
    with open_checkpoint(source) as opened:
        return opened.metadata.get(_KEY, "").encode() if isinstance(opened, Contents) else None


def _extract_settings(model: "Model") -> "tuple[Model, bytes | None]":
    """Return an exported model without its embedded search settings, and those settings as JSON, or None if it has
    none.
    """
    from players.networks.validation import stored_outputs

    if model.layout.encoding == "onnx":
        if not (found := _SETTINGS_IN_EXPORTED_MODEL.search(model.exported_bytes)):
            return model, None
        return dataclasses.replace(
            model, exported_bytes=model.exported_bytes.replace(_onnx_property(found[1]), b"")
        ), found[1]
    archive, comment = _split_off_comment(model.exported_bytes)
    if not (found := _SETTINGS_IN_EXPORTED_MODEL.match(comment)):
        return model, None
    data = _with_comment(archive, comment.removeprefix(_zip_comment(found[1])))
    return dataclasses.replace(model, exported_bytes=stored_outputs.removed_from(data, model.layout)), found[1]


def _split_off_comment(data: bytes) -> tuple[bytes, bytes]:
    """Split a zip archive into the bytes before its comment-length field, and its comment."""
    end = data.rindex(b"PK\x05\x06") + 20
    return data[:end], data[end + 2 :]


def _with_comment(archive: bytes, comment: bytes) -> bytes:
    return archive + struct.pack("<H", len(comment)) + comment


def _zip_comment(text: bytes) -> bytes:
    return _KEY.encode() + b"=" + text


def _onnx_property(text: bytes) -> bytes:
    """Encode the settings as one entry of `ModelProto.metadata_props`, without the optional `onnx` package."""
    return _protobuf_field(_ONNX_METADATA_FIELD, _protobuf_field(1, _KEY.encode()) + _protobuf_field(2, text))


def _protobuf_field(number: int, payload: bytes) -> bytes:
    """Encode a length-delimited protobuf field. The payload must be smaller than 16 KiB."""
    size = len(payload)
    length = [size] if size < 0x80 else [size & 0x7F | 0x80, size >> 7]
    return bytes([number << 3 | 2, *length]) + payload
