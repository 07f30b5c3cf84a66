"""Deduplication of models against those already stored, and detection of stored files that need replacing.

Two models are the same if they have the same layout (architecture, inputs and output conventions), the same weights and
the same *probe outputs*, which are their outputs on a fixed set of test positions. For a built-in architecture,
comparing hashes is enough. The hash of an exported model also depends on how it was saved and on the version of torch,
so its weights and outputs are compared.
"""

import dataclasses
import hashlib
import io
import os
import zipfile
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from arena.entrants.stored_code import code_in
from players.networks.backends.plain import plain_outputs
from players.networks.custom.exported_files import former_digests_in
from players.networks.custom.identity import tensor_checksums
from players.networks.layout import Layout, layout_in
from players.networks.model import Model
from players.networks.network import Network
from players.networks.reading import parse_model
from players.networks.validation import guard, stored_outputs
from records.db import entrants, weights
from records.db.database import Store
from records.files.database_files import open_input
from referee.rules.state import Array
from referee.support.errors import ArenaError
from referee.warm_up import warm_up

_Checksums = frozenset[tuple[int, int]]


def stored_hash(store: Store, model: Model, names: set[str]) -> str:
    """Return the hash under which a validated model is stored, or under which to store it if it is new.

    Args:
        store: The database.
        model: The model, with its probe outputs (its outputs on a fixed set of test positions).
        names: The entrant names that the model may be registered under. An exported model stored by an earlier release
            has no probe outputs, and none can be computed if it fails to run. Such a model is taken to be the same as
            `model` if the weights match and its entrant has one of these names.
    """
    if not model.layout.is_exported:
        return model.sha256
    assert model.probe_outputs is not None
    digests = [
        model.digest,
        None,
        *(former_digests_in(model.exported_bytes) if model.layout.encoding == "export" else ()),
    ]
    own_hashes = [dataclasses.replace(model, digest=digest).sha256 for digest in dict.fromkeys(digests)]
    for sha256, file in _with_the_same_weights(store, model, own_hashes).items():
        outputs = _stored_outputs(file)
        if outputs is None and sha256 in own_hashes:
            return sha256
        if outputs is None:
            outputs = _computed_outputs(store, sha256, file)
        if outputs is None:
            if any(entrant.model == sha256 and entrant.name in names for entrant in entrants.everyone(store)):
                return sha256
        elif guard.disagreement(model.probe_outputs, outputs, model.layout) is None:
            return sha256
    if weights.find(store, model.sha256) is None:
        return model.sha256
    # A stored model has the same graph and weights but different outputs, so this model needs a different hash.
    return hashlib.sha256(model.sha256.encode() + model.probe_outputs.tobytes()).hexdigest()


def hashes_of_other_readings(model: Model) -> set[str]:
    """Return the hashes that the same file would have if its outputs were interpreted differently.

    There are up to two alternatives. One is the default interpretation of the policy and value outputs. The other is
    for a network with an `understanding` head, an extra output of the reference engine's networks. It reverses the
    `gated` setting, which says whether the policy is multiplied by that head.
    """
    layouts = [model.layout.as_usual()]
    if "understanding" in model.layout.heads:
        layouts.append(msgspec.structs.replace(layouts[0], gated=not model.layout.gated))
    return {dataclasses.replace(model, layout=layout).sha256 for layout in layouts if layout != model.layout}


def is_unplayable(store: Store, sha256: str, model: Model) -> bool:
    """Return whether an exported model's stored file is intact, but no longer works.

    The model either fails to run, or does not reproduce the outputs that were recorded for fixed test positions.
    """
    file = weights.find(store, sha256)
    if file is None or not model.layout.is_exported or not file.is_intact():
        return False
    if stored_outputs.removed_from(file.read(), model.layout) == model.exported_bytes:
        return False
    stored_model = trusted_model(store, sha256, file)
    try:
        Network(stored_model).evaluate([warm_up()])
    except ArenaError:
        return True
    return False


def trusted_model(store: Store, sha256: str, file: weights.Weights) -> Model:
    """Load a stored model. Raise `ArenaError` if it can run code that the user has not trusted."""
    owner = next((entrant.name for entrant in entrants.everyone(store) if entrant.model == sha256), "a removed entrant")
    store.consent.require({owner: code_in(file)})
    return parse_model(file.read(), trust=True)


def _with_the_same_weights(store: Store, model: Model, own_hashes: list[str]) -> dict[str, weights.Weights]:
    """Return the stored files that may hold the same exported model as `model`, keyed by hash.

    Files with one of `own_hashes` come first, followed by the others that have the same layout and tensor checksums.
    """
    found = {sha256: file for sha256 in own_hashes if (file := weights.find(store, sha256))}
    files, wanted = (
        weights.with_layout(store, model.layout.to_json()),
        _checksums_in(model.exported_bytes, model.layout),
    )
    if model.layout.encoding == "onnx":
        # Filter by outputs first: they are at the end of the file, whereas ONNX checksums need the whole file.
        files = {sha256: file for sha256, file in files.items() if _may_have_outputs_of(file, model)}
    return found | {sha256: file for sha256, file in files.items() if wanted and _checksums(file) == wanted}


def _may_have_outputs_of(file: weights.Weights, model: Model) -> bool:
    """Return whether a stored file could be `model`, judging only by their outputs on the first fixed test position."""
    assert model.probe_outputs is not None
    row = _first_stored_row(file)
    return row is None or bool((np.abs(row - model.probe_outputs[0]) <= 0.1 + 0.1 * np.abs(row)).all())


@lru_cache(maxsize=4096)
def _first_stored_row(file: weights.Weights) -> Array | None:
    """Return the outputs that a stored model's file records for the first fixed test position, or None if absent.

    The shape is [62]: 61 policy entries, then the value.
    """
    outputs = _stored_outputs(file)
    return None if outputs is None else outputs[0].copy()


def _computed_outputs(store: Store, sha256: str, file: weights.Weights) -> Array | None:
    """Run a stored exported model on the fixed test ("probe") positions, if its file has no recorded outputs.

    Returns:
        Shape [N, 62]: 61 policy entries and the value for each of the N probe positions. None if the model cannot be
        run.
    """
    if not file.is_intact():
        return None
    model = trusted_model(store, sha256, file)
    try:
        return plain_outputs(model)
    except ArenaError:
        return None


def _stored_outputs(file: weights.Weights) -> Array | None:
    """Read an exported model's outputs on the fixed test ("probe") positions from the end of its stored file.

    Returns:
        Shape [N, 62]: 61 policy entries and the value for each of the N probe positions. None if the file has no
        recorded outputs or cannot be read.
    """
    try:
        with open_input(Path(file.path)) as opened:
            opened.seek(max(opened.seek(0, os.SEEK_END) - stored_outputs.TAIL_BYTES, 0))
            return stored_outputs.in_exported_model(opened.read(), layout_in(file.layout))
    except (OSError, ArenaError):
        return None


@lru_cache(maxsize=4096)
def _checksums(file: weights.Weights) -> _Checksums | None:
    """Return the size and CRC of each tensor in a stored exported model, or None if the file cannot be read."""
    layout = layout_in(file.layout)
    try:
        with open_input(Path(file.path)) as opened:
            return _checksums_in(opened.read(), layout) if layout.encoding == "onnx" else tensor_checksums(opened)
    except (OSError, zipfile.BadZipFile, ArenaError):
        return None


def _checksums_in(data: bytes, layout: Layout) -> _Checksums:
    """Return the size and CRC of each tensor in a serialized exported model."""
    if layout.encoding != "onnx":
        return tensor_checksums(io.BytesIO(data))
    from players.networks.custom import onnx_graph

    return onnx_graph.tensor_checksums(data)
