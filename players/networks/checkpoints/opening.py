"""Opening a checkpoint from its path, which may be a single file, a folder, or part of a set of shards."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from players.networks.checkpoints import distributed, limits, shards
from players.networks.checkpoints.containers import ExportedFile, open_container, reporting_damage, unpacked
from players.networks.checkpoints.contents import Contents
from players.networks.checkpoints.saved_values import saved_values
from players.networks.layout import METADATA_KEY
from records.db.attributes import Attributes, attribute_value
from records.files.database_files import open_input
from referee.support.errors import ArenaError


@contextmanager
def open_checkpoint(path: Path) -> Iterator[Contents | ExportedFile]:
    """Open a checkpoint, joining its shards if it has any.

    Yields:
        The index of the checkpoint's tensors, which can be loaded until the block ends, or an exported model's bytes.
    """
    distributed.refuse_distributed(path)
    path = shards.entry_point(path)
    with ExitStack() as stack:
        if shards.is_index(path):
            index = shards.read_index(path)
            contents = _joined(list(dict.fromkeys(index.values())), stack)
            held = contents.tensors.keys() | contents.extra_states.keys()
            if absent := [name for name in index if name not in held]:
                raise ArenaError(
                    f"the index lists {absent[0]!r:.80}, but {index[absent[0]].name} does not hold it; "
                    "copy the index and all the shards from the same save"
                )
            yield contents
        elif shards.is_shard(path) and path.exists():
            yield _joined(shards.numbered_shards(path), stack)
        else:
            file = stack.enter_context(open_input(path))
            yield open_file(file if file.seekable() else _from_pipe(file))


def values_beside_weights(path: Path) -> Attributes:
    """Return the numbers and short strings, such as the training step, in a checkpoint's pickle or safetensors
    metadata.
    """
    if not path.is_file():  # A pipe cannot be read a second time.
        return {}
    with open_checkpoint(path) as opened:
        if isinstance(opened, ExportedFile):
            return {}
        metadata = {
            key: text for key, text in opened.metadata.items() if key != "format" and not key.startswith(METADATA_KEY)
        }
        return saved_values(opened.unpickled or {key: attribute_value(str(text)) for key, text in metadata.items()})


def open_file(file: IO[bytes]) -> Contents | ExportedFile:
    """Open a checkpoint from a single seekable file, which may be gzipped."""
    with reporting_damage():
        return open_container(unpacked(file))


def _from_pipe(pipe: IO[bytes]) -> IO[bytes]:
    copy = io.BytesIO()
    while copy.write(pipe.read(1 << 20)):
        limits.check_size(copy.tell(), "the file")
    return copy


def _joined(files: list[Path], stack: ExitStack) -> Contents:
    """Open a checkpoint's shards, which stay open until `stack` closes, and merge their contents."""
    if missing := [file for file in files if not file.is_file()]:
        raise ArenaError(f"the shard {missing[0].name} is missing; copy the whole folder")
    limits.check_size(sum(file.stat().st_size for file in files), "the total size of the shards")
    whole = Contents()
    for file in files:
        opened = stack.enter_context(open_input(file))
        try:
            with reporting_damage():
                part = open_container(opened)
            if isinstance(part, ExportedFile):
                raise ArenaError("it holds a whole exported model, not a shard of weights; register it by itself")
            if repeated := sorted(part.tensors.keys() & whole.tensors.keys()):
                raise ArenaError(f"{repeated[0]!r:.80} is in another shard too; copy all the shards from the same save")
        except ArenaError as error:
            raise ArenaError(f"shard {file.name}: {error}") from None
        whole.tensors |= part.tensors
        whole.extra_states |= part.extra_states
        whole.metadata |= part.metadata
    return whole
