"""Extracting the numbers and short strings saved with a checkpoint's weights, such as the step or learning rate."""

import math
import struct
from collections import deque
from collections.abc import Iterator

from players.networks.checkpoints.credentials import may_be_credential
from players.networks.checkpoints.unpickling import StandIn, entries
from records.db.attributes import MAX_ATTRIBUTES, MAX_TEXT_LENGTH, RESERVED_ATTRIBUTES, Attributes, AttributeValue

_MAX_DEPTH, _MAX_ENTRIES = 4, 5000
_STATE_OF_TRAINING = ("optim", "sched", "scaler", "rng", "loops", "callbacks", "state_dict", "_")
"""Key prefixes of containers that are not searched, since they hold only internal state, such as an optimiser's."""
_NUMPY_FORMATS = {"f8": "<d", "f4": "<f", "f2": "<e", "i8": "<q", "i4": "<i", "b1": "?"}


def saved_values(root: object) -> Attributes:
    """Collect the numbers and short strings in an unpickled checkpoint's dicts and config objects.

    Each value is named by its key, such as `lr`. If a value that was found earlier, nearer the root, already has that
    name, the full dotted path is used instead. Values that look like credentials are left out.
    """
    found: Attributes = {}
    for path, value in _plain_values(root):
        if may_be_credential(path, value):
            continue
        name = path[-1] if path[-1] not in found else ".".join(path)
        if len(found) < MAX_ATTRIBUTES and name not in RESERVED_ATTRIBUTES and _is_short_text(name):
            found.setdefault(name, value)
    return found


def _plain_values(root: object) -> Iterator[tuple[tuple[str, ...], AttributeValue]]:
    """Yield the key path and value of each number or short string, in breadth-first order.

    OmegaConf's wrapper attributes, `_content` and `_val`, are omitted from paths and do not count towards the depth
    limit.
    """
    queue, budget = deque[tuple[tuple[str, ...], object]]([((), root)]), _MAX_ENTRIES
    while queue and (budget := budget - 1):
        path, thing = queue.popleft()
        if (value := _plain(thing)) is not None:
            if path:
                yield path, value
        elif len(path) < _MAX_DEPTH:
            state = thing.state if isinstance(thing, StandIn) and isinstance(thing.state, dict) else {}
            if "_modules" in state:
                continue
            for key, inner in (*(() if isinstance(thing, list | tuple) else entries(thing)), *state.items()):
                if key in ("_content", "_val"):
                    queue.appendleft((path, inner))
                elif isinstance(key, str) and (
                    _plain(inner) is not None or not key.lower().startswith(_STATE_OF_TRAINING)
                ):
                    queue.extend([] if key.startswith("_") else [((*path, key), inner)])


def _plain(thing: object) -> AttributeValue | None:
    """Return an unpickled value if it is a 64-bit integer, a finite float or a short string, and otherwise None.

    A pickled numpy scalar is converted to a Python number.
    """
    match thing:
        case StandIn(name=name, arguments=(StandIn(arguments=(str(code), *_)), data)) if name.endswith(
            "multiarray.scalar"
        ):
            if isinstance(data, StandIn) and data.arguments:  # Pickle's protocol 2 stores bytes as Latin-1 text.
                data = str(data.arguments[0]).encode("latin-1", "replace")
            form = _NUMPY_FORMATS.get(code)
            fits = form and isinstance(data, bytes) and len(data) == struct.calcsize(form)
            return _plain(struct.unpack(form, data)[0]) if form and fits else None
        case int():
            return thing if abs(thing) < 2**63 else None
        case float():
            return thing if math.isfinite(thing) else None
        case str():
            return thing if _is_short_text(thing) else None
    return None


def _is_short_text(text: str) -> bool:
    return 0 < len(text) <= MAX_TEXT_LENGTH and text.isprintable()
