"""Change detection for checkpoints, so that registering an unchanged file again does not have to read it.

A *stamp* records the sizes and times of a checkpoint's files. A *reading digest* is a hash of everything else that
affects the result: the options, the software versions and the source code of a custom network.
"""

import hashlib
import os
import site
import sys
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path

from arena.entrants.options import CheckpointOptions, RegisterOptions
from arena.entrants.registration.discovery import files_of
from records.db.checkpoints import Stamp


def stamp_of(checkpoint: Path) -> Stamp:
    """Return the `file_stamp` (size, modification time and change time) of each of a checkpoint's files."""
    return tuple(map(file_stamp, files_of(checkpoint)))


def file_stamp(file: Path) -> tuple[int, int, int]:
    """Return a file's size in bytes, and its modification and change times in nanoseconds.

    A missing file gives zeros.
    """
    try:
        status = file.stat()
    except (OSError, ValueError):
        return 0, 0, 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def reading_digest(options: RegisterOptions) -> str | None:
    """Hash everything apart from the checkpoint that affects how it is loaded.

    The hash covers the options, the versions of this package and torch, and the stamps of a custom network's source
    files.

    Returns:
        The hex digest, or None if the custom network's source cannot be found.
    """
    given: Mapping[str, object] = options
    facts: list[object] = [(key, given[key]) for key in sorted(CheckpointOptions.__annotations__) if key != "trust"]
    if (class_ := options["class_"]) is not None:
        if not isinstance(class_, str) or (folder := _source_folder(class_)) is None:
            return None
        # The custom network may import helper modules from anywhere on the import path.
        installed = (sys.prefix, sys.base_prefix, site.getusersitepackages())
        roots = {folder, *(Path(each).absolute() for each in sys.path if not each.startswith(installed))}
        facts += [(str(file), file_stamp(file)) for root in sorted(roots) for file in _python_files(root)]
    facts += [options["trust"], version("pathogen-arena"), version("torch")]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _source_folder(class_: str) -> Path | None:
    """Return the folder that holds the source of a class given as `MODULE:NAME` or `FILE.py:NAME`, or None if not
    found.
    """
    source = class_.rpartition(":")[0]
    if source.endswith(".py"):
        folder = Path(source).absolute().parent
        while (folder / "__init__.py").exists() and folder != folder.parent:
            folder = folder.parent
        return folder
    top = source.partition(".")[0]
    for root in map(Path, [".", *sys.path]):
        if (root / f"{top}.py").is_file() or (root / top).is_dir():
            return root.absolute() / top if root.name == "site-packages" else root.absolute()
    return None


def _python_files(folder: Path) -> Iterator[Path]:
    """Yield the Python files under a folder, skipping virtual environments and folders that seem to hold only data."""
    for parent, folders, files in os.walk(folder):
        sources = sorted(name for name in files if name.endswith(".py"))
        is_data = not sources and len(Path(parent).parts) > len(folder.parts) + 1
        folders[:] = [] if is_data or "pyvenv.cfg" in files else sorted(filter(str.isidentifier, folders))
        yield from (Path(parent, name) for name in sources)
