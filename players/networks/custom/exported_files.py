"""The metadata that the arena embeds in a `torch.export`, TorchScript or ONNX file.

There are two items: a hash of the model's contents, and its *layout* (its input encoding and how to interpret its
outputs) if that differs from the default.
"""

import io
import zipfile

from players.networks.layout import METADATA_KEY, Encoding, Layout

DIGEST_FILE = f"{METADATA_KEY}.sha256"
_LAYOUT_FILE = f"{METADATA_KEY}.json"


def digest_in(data: bytes) -> str | None:
    """Return the content hash that the arena embedded when it exported a module, or None if the file has none.

    This hash identifies the model, because the file's bytes differ each time the same module is exported.
    """
    text = _extra_file(data, DIGEST_FILE)
    return text and text[:64]


def former_digests_in(data: bytes) -> list[str]:
    """Return the legacy content hashes that are embedded in a file that the arena exported.

    These are the hashes by which earlier releases of the arena may have identified the same model. `digest_in` returns
    the current one.
    """
    return (_extra_file(data, DIGEST_FILE) or "").split()[1:]


def stated_layout(data: bytes, encoding: Encoding) -> str | None:
    """Return the JSON description of inputs and outputs (the `Layout`) embedded in an exported model's file, if any."""
    if encoding == "onnx":
        from players.networks.custom import onnx_graph

        return onnx_graph.stated_layout(data)
    return _extra_file(data, _LAYOUT_FILE)


def with_stated_layout(data: bytes, layout: Layout) -> bytes:
    """Embed a `Layout` (the model's inputs and the meaning of its outputs) in an exported model's file.

    Any copy of the file then plays the same way.

    The file is returned unchanged if it already records this layout, or if it records none and the layout is the
    default.
    """
    stated = stated_layout(data, layout.encoding)
    if layout.to_json() == (stated or layout.as_usual().to_json()):
        return data
    if layout.encoding == "onnx":
        from players.networks.custom import onnx_graph

        return onnx_graph.with_stated_layout(data, layout.to_json())
    with zipfile.ZipFile(file := io.BytesIO(data), "a") as archive:
        # The archive has a top-level folder, except in `torch.export` files from torch 2.7 or earlier.
        names = archive.namelist()
        folder = "extra_files" if "version" in names else f"{names[0].partition('/')[0]}/extra"
        archive.filelist = [member for member in archive.filelist if not member.filename.endswith(f"/{_LAYOUT_FILE}")]
        archive.NameToInfo.pop(f"{folder}/{_LAYOUT_FILE}", None)
        archive.writestr(zipfile.ZipInfo(f"{folder}/{_LAYOUT_FILE}"), layout.to_json())
    return file.getvalue()


def _extra_file(data: bytes, name: str) -> str | None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        member = next((member for member in archive.namelist() if member.endswith(f"/{name}")), None)
        return archive.read(member).decode(errors="replace") if member else None
