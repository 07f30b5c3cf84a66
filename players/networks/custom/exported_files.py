"""What the arena writes into a program's file: the layout where something was chosen, and an export's digest."""

import io
import zipfile

from players.networks.layout import METADATA_KEY, Encoding, Layout

DIGEST_FILE = f"{METADATA_KEY}.sha256"
_LAYOUT_FILE = f"{METADATA_KEY}.json"


def digest_in(program: bytes) -> str | None:
    """What identifies a module that the arena exported. Its bytes differ from one export to the next."""
    text = _extra_file(program, DIGEST_FILE)
    return text and text[:64]


def former_digests_in(program: bytes) -> list[str]:
    """Return the other digests that an earlier release may have given a module that the arena exported."""
    return (_extra_file(program, DIGEST_FILE) or "").split()[1:]


def stated_layout(program: bytes, encoding: Encoding) -> str | None:
    """The JSON that `with_stated_layout` wrote."""
    if encoding == "onnx":
        from players.networks.custom import onnx_graph

        return onnx_graph.stated_layout(program)
    return _extra_file(program, _LAYOUT_FILE)


def with_stated_layout(program: bytes, layout: Layout) -> bytes:
    """The file with its layout in it, so that it plays the same wherever it is copied. The usual one is not written."""
    stated = stated_layout(program, layout.encoding)
    if layout.to_json() == (stated or layout.as_usual().to_json()):
        return program
    if layout.encoding == "onnx":
        from players.networks.custom import onnx_graph

        return onnx_graph.with_stated_layout(program, layout.to_json())
    with zipfile.ZipFile(file := io.BytesIO(program), "a") as archive:
        # Only an export of torch 2.7 or earlier has no top folder.
        names = archive.namelist()
        folder = "extra_files" if "version" in names else f"{names[0].partition('/')[0]}/extra"
        archive.filelist = [member for member in archive.filelist if not member.filename.endswith(f"/{_LAYOUT_FILE}")]
        archive.NameToInfo.pop(f"{folder}/{_LAYOUT_FILE}", None)
        archive.writestr(zipfile.ZipInfo(f"{folder}/{_LAYOUT_FILE}"), layout.to_json())
    return file.getvalue()


def _extra_file(program: bytes, name: str) -> str | None:
    with zipfile.ZipFile(io.BytesIO(program)) as archive:
        member = next((member for member in archive.namelist() if member.endswith(f"/{name}")), None)
        return archive.read(member).decode(errors="replace") if member else None
