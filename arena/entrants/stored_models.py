"""Finding a model among the stored ones, under whichever hash it has there, and mending its stored file."""

import dataclasses
import io
import zipfile
from functools import lru_cache
from pathlib import Path

import msgspec
import torch

from arena.entrants.stored_code import code_in
from players.networks.identity import tensor_checksums
from players.networks.model import Model
from players.networks.network import Network
from players.networks.programs import Program
from players.networks.reading import parse_model
from records import entrants, weights
from records.database_files import open_input
from records.store import Store
from referee.errors import ArenaError
from referee.runtime.warm_up import warm_up

_CPU = torch.device("cpu")


def stored_hash(store: Store, model: Model, names: set[str]) -> str:
    """The hash by which the database knows this model, or is going to. `names` are those it may be registered under.

    A database may know a saved program by another hash, such as that of its bytes. A stored program that no longer
    loads cannot be compared, so it counts as this one if it has the same tensors and one of these names.
    """
    if not model.layout.can_run_code:
        return model.sha256
    everyone = entrants.everyone(store)
    in_use = {entrant.model for entrant in everyone}
    for sha256 in (model.sha256, _hash_of_bytes(model)):
        if sha256 in in_use:
            return sha256
    named = {entrant.model for entrant in everyone if entrant.name in names}
    for sha256, file in _with_the_same_tensors(store, model).items():
        if file.is_intact():
            _require_trust(store, sha256, file)
        try:
            digest = Program(parse_model(file.read(), trust=True), _CPU).digest()
        except ArenaError:
            if sha256 in named:
                return sha256
        else:
            if digest is not None and digest == (model.digest or Program(model, _CPU).digest()):
                return sha256
    return model.sha256


def hashes_of_other_readings(model: Model) -> set[str]:
    """The hashes that the same file has with the usual heads and conventions, or with the other answer on its gate."""
    layouts = [model.layout.as_usual()]
    if "understanding" in model.layout.heads:
        layouts.append(msgspec.structs.replace(layouts[0], gated=not model.layout.gated))
    return {dataclasses.replace(model, layout=layout).sha256 for layout in layouts if layout != model.layout}


def is_unplayable(store: Store, sha256: str, model: Model) -> bool:
    """Whether the file that is stored for this model is intact, but can no longer be loaded or run."""
    file = weights.find(store, sha256)
    if file is None or not model.layout.can_run_code or not file.is_intact() or file.read() == model.program:
        return False
    _require_trust(store, sha256, file)
    try:
        Network(parse_model(file.read(), trust=True)).evaluate([warm_up()])
    except ArenaError:
        return True
    return False


def _require_trust(store: Store, sha256: str, file: weights.Weights) -> None:
    """Comparing a new model with a stored program loads that program, which may be somebody else's."""
    owner = next((entrant.name for entrant in entrants.everyone(store) if entrant.model == sha256), "a removed entrant")
    store.consent.require({owner: code_in(file)})


def _hash_of_bytes(model: Model) -> str:
    return dataclasses.replace(model, digest=None).sha256


def _with_the_same_tensors(store: Store, model: Model) -> dict[str, weights.Weights]:
    """The stored programs of this layout whose tensors have the same checksums."""
    wanted, layout = tensor_checksums(io.BytesIO(model.program)), model.layout.to_json()
    files = {sha256: weights.find(store, sha256) for sha256, text in weights.layouts(store).items() if text == layout}
    return {sha256: file for sha256, file in files.items() if file and wanted and _checksums(file) == wanted}


@lru_cache(maxsize=4096)
def _checksums(file: weights.Weights) -> frozenset[tuple[int, int]] | None:
    try:
        with open_input(Path(file.path)) as opened:
            return tensor_checksums(opened)
    except (OSError, zipfile.BadZipFile):
        return None
