"""The state of a checkpoint's files, and of all else that decides what registering them gives.

If neither has changed since a file was last registered, it need not be read again.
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
    """Return the size and times of each of a checkpoint's files. A missing one has zeros."""
    return tuple(map(file_stamp, files_of(checkpoint)))


def file_stamp(file: Path) -> tuple[int, int, int]:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return 0, 0, 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def reading_digest(options: RegisterOptions) -> str | None:
    """Hash the options, the versions and any custom network's source files. None if that source cannot be found."""
    given: Mapping[str, object] = options
    facts: list[object] = [(key, given[key]) for key in sorted(CheckpointOptions.__annotations__) if key != "trust"]
    if (class_ := options["class_"]) is not None:
        if not isinstance(class_, str) or (folder := _source_folder(class_)) is None:
            return None
        # Its helper modules may be anywhere on the import path.
        installed = (sys.prefix, sys.base_prefix, site.getusersitepackages())
        roots = {folder, *(Path(each).absolute() for each in sys.path if not each.startswith(installed))}
        facts += [(str(file), file_stamp(file)) for root in sorted(roots) for file in _python_files(root)]
    facts += [options["trust"], version("pathogen-arena"), version("torch")]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _source_folder(class_: str) -> Path | None:
    """Return the folder of the package, or else of the file, that defines `MODULE:NAME` or `FILE.py:NAME`."""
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
    """The Python files in a folder and in its subfolders, other than virtual environments and folders of data."""
    for parent, folders, files in os.walk(folder):
        sources = sorted(name for name in files if name.endswith(".py"))
        is_data = not sources and len(Path(parent).parts) > len(folder.parts) + 1
        folders[:] = [] if is_data or "pyvenv.cfg" in files else sorted(filter(str.isidentifier, folders))
        yield from (Path(parent, name) for name in sources)
