"""Discovery of the checkpoints to register with `--command`, which an outside program loads and plays with.

Such a checkpoint can come from any framework, and can be a file or a folder. It is recognised by its name alone.

"Checkpoints for a program" in docs/own-framework.md states the rules. A `--pattern` overrides all of them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from arena.entrants import naming
from arena.entrants.lineage.patterns import PathPattern
from arena.entrants.registration.discovery import files_of, is_tensorflow_index
from players.networks.checkpoints import shards
from records.files.database_files import is_database_file
from records.files.writing import natural_key

_MARKERS = ("saved_model.pb", "_CHECKPOINT_METADATA", "_METADATA", "manifest.ocdbt", ".metadata")
"""Files that make their folder a checkpoint: TensorFlow's SavedModel, Orbax, and `torch.distributed.checkpoint`."""
_TEMPORARY = re.compile(r"(?:^|[-_.])tmp(?![a-z])|\.(?:temp|tempstate\w*|part|partial|lock)$|~$", re.IGNORECASE)
_NOT_A_NETWORK = re.compile(
    r"\.(?:log|out|err|md|py[ci]?|ipynb|sh|cc?|cpp|h|so|csv|tsv|jsonl|png|jpe?g|svg|pdf|html|sgf|db|wandb)$|tfevents"
    r"|^checkpoint$|^(?:optim(?:izer)?|opt_state|scheduler|scaler|rng_state|replay|buffer|config|args|hparams|metrics"
    r"|results|meta(?:data)?|readme|license|makefile|notes|logs?|requirements)(?![a-z])",
    re.IGNORECASE,
)
_SKIPPED_FOLDERS = ("__pycache__", "wandb")
_TEXT = (".json", ".txt", ".yaml", ".yml", ".toml", ".ini", ".cfg")
"""Extensions that usually mean metadata. Such a file is taken as a checkpoint only if there is no better candidate."""
_PLAIN_NUMBER = re.compile(r"(?:model|net|network|weights|params|snapshot|save)?[-_]?[0-9]+", re.IGNORECASE)


def any_checkpoints_under(paths: Iterable[Path], pattern: str | None, command: Sequence[str]) -> list[Path]:
    """Return the checkpoints, of any framework, at `paths`: each file, and those found in each folder.

    A folder in `paths` may itself be one checkpoint.

    Args:
        paths: Files and folders.
        pattern: The user's `--pattern`. If given, the checkpoints in a folder are the files and folders that match it.
        command: The words of the program's command. A file that they name is not a checkpoint.
    """
    found: list[Path] = []
    for path in paths:
        if not path.is_dir() or (pattern is None and _is_checkpoint_folder(path, is_named=True)):
            found.append(path)
        elif inside := any_checkpoints_in(path, pattern, command):
            found += inside
        elif pattern is not None and _matches(path, PathPattern(pattern)) and files_of(path):
            found.append(path)
    return list(dict.fromkeys(found))


def any_checkpoints_in(folder: Path, pattern: str | None, command: Sequence[str]) -> list[Path]:
    """Return the checkpoints below a folder, in natural order. The arguments are those of `any_checkpoints_under`."""
    own_files = {naming.absolute(Path(word)) for word in command}
    compiled = None if pattern is None else PathPattern(pattern)
    found = [path for path in _candidates(folder, compiled, set()) if naming.absolute(path) not in own_files]
    parts = {file for path in found if not path.is_dir() for file in files_of(path) if file != path}
    found = [
        path for path in found if path not in parts or (shards.is_shard(path) and shards.entry_point(path) == path)
    ]
    return sorted(_likeliest(found) if pattern is None else found, key=natural_key)


def _entries(folder: Path) -> list[Path]:
    """List a folder, leaving out hidden and temporary items, and any arena database with its `NAME.files` folder."""
    with suppress(OSError):  # A trainer may delete the folder at any time.
        names = {entry.name for entry in folder.iterdir()}
        ours = {each for name in names if f"{name}.files" in names for each in (name, f"{name}.files")}
        shown = (folder / name for name in sorted(names - ours) if name[0] != "." and not _TEMPORARY.search(name))
        return [entry for entry in shown if entry.is_dir() or (entry.is_file() and not is_database_file(entry))]
    return []


def _candidates(folder: Path, pattern: PathPattern | None, visited: set[Path]) -> Iterator[Path]:
    """Yield the files and folders below a folder that may be checkpoints, without descending into a checkpoint.

    `visited` prevents loops through symbolic links.
    """
    visited.add(folder.resolve())
    entries = _entries(folder)
    if pattern:
        chosen = {entry for entry in entries if _matches(entry, pattern)}
    else:
        chosen = {entry for entry in entries if entry.is_dir() and _is_checkpoint_folder(entry)}
        # A folder such as `best` is a checkpoint if it holds the same names as a numbered one beside it.
        listings = {_listing(entry) for entry in chosen}
        chosen |= {entry for entry in entries if entry.is_dir() and _listing(entry) in listings}
        chosen |= {entry for entry in entries if entry.is_file() and not _NOT_A_NETWORK.search(entry.name)}
    for entry in entries:
        if entry in chosen:
            yield from [entry] if entry.is_file() or files_of(entry) else []
        elif entry.is_dir() and entry.name not in _SKIPPED_FOLDERS and entry.resolve() not in visited:
            yield from _candidates(entry, pattern, visited)


def _matches(path: Path, pattern: PathPattern) -> bool:
    return pattern.fields_of(naming.absolute(path)) is not None


def _listing(folder: Path) -> frozenset[str]:
    return frozenset(entry.name for entry in _entries(folder))


def _is_checkpoint_folder(folder: Path, is_named: bool = False) -> bool:
    """Return whether a folder is one checkpoint, and not a collection of checkpoints.

    A folder is one checkpoint if it has a marker file such as `saved_model.pb`. It also is if its name is numbered,
    like `step_5`, and nothing inside it is named like a numbered checkpoint.

    A folder that the user typed (`is_named`) is more likely a collection, so the numbering must begin its name:
    `step_5` qualifies, but `run_step_5` does not.
    """
    if any((folder / marker).is_file() for marker in _MARKERS):
        return True
    entries, name = _entries(folder), folder.name
    if not entries or (len(entries) == 1 and entries[0].is_file() and naming.is_checkpoint_name(entries[0])):
        return False
    if _PLAIN_NUMBER.fullmatch(name):
        if any(_PLAIN_NUMBER.fullmatch(naming.split_extension(entry.name)[0]) for entry in entries):
            return False
    elif not any((kind.match if is_named else kind.search)(name) for kind in (naming.GENERATION, naming.COUNTER)):
        return False
    inner = {part for file in files_of(folder) for part in file.relative_to(folder).parts}
    return not any(_is_numbered_checkpoint(Path(part)) for part in inner)


def _is_numbered_checkpoint(name: Path) -> bool:
    """Return whether a file or folder is named like a numbered checkpoint, such as `step_5.npz` or `game.pth.24`.

    The name of a part of a checkpoint, such as a shard, does not count.
    """
    if _NOT_A_NETWORK.search(name.name) or shards.is_shard(name):
        return False
    stem, epoch = naming.split_extension(name.name)
    return epoch is not None or bool(naming.GENERATION.search(stem) or naming.COUNTER.search(stem))


def _likeliest(candidates: list[Path]) -> list[Path]:
    """Filter the paths found in a folder, keeping only those that look most like checkpoints.

    Numbered names are preferred to unnumbered ones, and then binary files to text files. Only the best class that is
    present is kept, along with unnumbered binary files of the same format, such as `best.npz` beside `step_5.npz`.
    """

    def rank(path: Path) -> tuple[bool, bool]:
        if path.is_dir() or is_tensorflow_index(path) or naming.is_checkpoint_name(path):
            return False, False
        return not re.search("[0-9]", naming.split_extension(path.name)[0]), path.suffix.lower() in _TEXT

    ranks = {path: rank(path) for path in candidates}
    best = min(ranks.values(), default=None)
    formats = {path.suffix for path in candidates if ranks[path] == best and not path.is_dir()} - {"", *_TEXT}
    return [path for path in candidates if ranks[path] == best or path.suffix in formats]
