"""Writing scalars for TensorBoard, an optional dependency that no other module imports.

A running TensorBoard's Python loader reads a folder's event files in order of name. It never returns to an earlier
file, and never leaves one that has been deleted. So events are only ever appended to the last file, and old points are
superseded by a `SessionLog.START` event, as after the restart of a training job.
"""

import io
import os
import re
import struct
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, NamedTuple

from records.files import locks
from referee.support.errors import ArenaError

_PREFIX, _SUFFIX = "events.out.tfevents.", ".arena"
_RECORD_HEADER, _CHECKSUM_BYTES = struct.Struct("<Q4x"), 4
"""A TFRecord is the length of its data with a checksum, then the data with another checksum."""


class Scalar(NamedTuple):
    """One point of the curve named `tag`."""

    tag: str
    step: int
    value: float


def check_installed() -> None:
    """Raise `ArenaError` if TensorBoard is not installed."""
    if find_spec("tensorboard") is None:
        raise ArenaError("TensorBoard curves need the `tensorboard` extra: pip install tensorboard")


def append_scalars(folder: Path, scalars: Iterable[Scalar], *, purge_step: int | None = None) -> None:
    """Append points to a folder's event file, unless it already ends with the same events.

    Args:
        folder: The folder of one TensorBoard run. It is created if necessary.
        scalars: The points, in order of step.
        purge_step: If given, TensorBoard discards the folder's earlier points from this step on.

    Raises:
        ArenaError: If TensorBoard is not installed, or the file cannot be written.
    """
    check_installed()
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.compat.proto.summary_pb2 import Summary

    events = [] if purge_step is None else [Event(step=purge_step, session_log=SessionLog(status=SessionLog.START))]
    for tag, step, value in scalars:
        events.append(Event(step=step, summary=Summary(value=[Summary.Value(tag=tag, simple_value=value)])))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        last = max(folder.glob(f"{_PREFIX}*"), default=None)
        if last is None or not last.name.endswith(_SUFFIX) or not os.access(last, os.W_OK) or not _append(last, events):
            _append(folder / _name_after(last), events)
    except OSError as error:
        raise ArenaError(f"cannot write TensorBoard curves in {folder}: {error.strerror}") from None


def _name_after(last: Path | None) -> str:
    """Return a name for a new event file that sorts after `last`, even if `last` came from a clock that runs ahead."""
    found = last and re.match(r"\d+", last.name.removeprefix(_PREFIX))
    return f"{_PREFIX}{max(int(time.time()), int(found[0]) + 1 if found else 0):010d}{_SUFFIX}"


def _append(path: Path, events: list[Any]) -> bool:
    """Append events to a file. Return False instead if its end is damaged, since no loader reads past that."""
    from google.protobuf.message import DecodeError
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    with locks.open_lockable(path) as file:
        with suppress(locks.LocksUnsupported):
            locks.lock(file)
        if (records := _read_records(file)) is None:
            return False
        try:
            ending = [Event.FromString(record) for record in records[-len(events) :]]
        except DecodeError:
            return False
        for event in ending:
            event.ClearField("wall_time")
        if ending != events:
            writer = RecordWriter(encoded := io.BytesIO())
            for event in events if records else [Event(file_version="brain.Event:2"), *events]:
                event.wall_time = time.time()
                writer.write(event.SerializeToString())
            file.write(encoded.getvalue())
    return True


def _read_records(file: IO[bytes]) -> list[bytes] | None:
    """Return the data of each record in an event file, or None if a crash or a full disk has cut the file short."""
    file.seek(0)
    data, records, offset = file.read(), [], 0
    while (start := offset + _RECORD_HEADER.size) <= len(data):
        (length,) = _RECORD_HEADER.unpack_from(data, offset)
        if length == 0:  # A power cut can leave zeros in place of the last writes.
            return None
        records.append(data[start : start + length])
        offset = start + length + _CHECKSUM_BYTES
    return records if offset == len(data) else None
