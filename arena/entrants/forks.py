"""Guessing from the weights where a run forked from another.

Training moves weights slowly, so a checkpoint stays very like its parent, while unrelated ones are all but orthogonal.
"""

import io
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from statistics import fmean
from typing import Any

import numpy as np
import safetensors.numpy
from msgspec.structs import replace

from players.networks.layout import layout_in
from records import entrants, lineage, weights
from records.entrants import Entrant
from records.places import order_of
from records.store import Store
from referee.errors import ArenaError

MIN_SIMILARITY = 0.5
_MIN_WEIGHTS, _MAX_WEIGHTS = 256, 4096
"""Smaller tensors, such as a norm's, are alike in all networks. Of a large one, only the start is compared."""
_Directions = dict[tuple[str, int], np.ndarray[Any, Any]]
"""For each large tensor, by its name and size, a unit vector of its weights about their mean."""


def guess_parents(store: Store, newcomers: Collection[str]) -> dict[str, str]:
    """Give a parent to each newcomer that begins a run, if another run has one. Returns each guess by its child."""
    found = lineage.lineages(store)
    firsts = {own[0].entrant.name for run, own in lineage.by_run(found).items() if run}
    orphans = [found[name] for name in newcomers if name in firsts and found[name].parent is None]
    if not orphans or len(firsts) < 2:
        return {}
    directions = {name: _directions(store, each.entrant) for name, each in found.items() if each.run}
    matches = [
        (_similarity(directions[child.entrant.name], directions[name]), child.entrant.name, name)
        for child in orphans
        for name in directions
        if found[name].run != child.run and (name not in firsts or _order(found[name].entrant) < _order(child.entrant))
    ]
    guesses: dict[str, str] = {}
    for similarity, child, parent in sorted(matches, reverse=True):
        if similarity >= MIN_SIMILARITY and child not in guesses and child not in _ancestors(parent, found, guesses):
            guesses[child] = parent
    with store.transaction():
        for child, parent in guesses.items():
            if entrant := entrants.find(store, child):
                identity = found[parent].entrant.identity
                entrants.save(store, replace(entrant, parent_identity=identity, parent_is_guess=True))
    return guesses


def _order(entrant: Entrant) -> tuple[float, float]:
    return order_of(entrant.generation, entrant.step)


def _ancestors(name: str | None, found: dict[str, lineage.Lineage], guesses: dict[str, str]) -> set[str]:
    """The entrant, its parent, and so on."""
    line: set[str] = set()
    while name in found and name not in line:
        line.add(name)
        name = guesses.get(name) or found[name].parent
    return line


def _similarity(first: _Directions, second: _Directions) -> float:
    """The mean cosine similarity of their tensors, or 0 if their architectures differ."""
    if not first or first.keys() != second.keys():
        return 0.0
    return fmean(float(first[key] @ second[key]) for key in first)


def _directions(store: Store, entrant: Entrant) -> _Directions:
    directions = {}
    with suppress(ArenaError):  # Lost weights are reported where they are needed.
        for name, tensor in _tensors(store, entrant):
            if tensor.size >= _MIN_WEIGHTS:
                sample = np.nan_to_num(tensor.ravel()[:_MAX_WEIGHTS].astype(np.float64), posinf=0, neginf=0)
                sample -= sample.mean()
                directions[name, tensor.size] = (sample / (np.linalg.norm(sample) or 1)).astype(np.float32)
    return directions


def _tensors(store: Store, entrant: Entrant) -> Iterator[tuple[str, np.ndarray[Any, Any]]]:
    """A tower's matrices, or an export's weights as they lie in its archive. Other programs give none."""
    if (file := weights.find(store, entrant.model or "")) is None:
        return
    layout = layout_in(file.layout)
    if not layout.is_program:
        yield from ((name, tensor) for name, tensor in safetensors.numpy.load(file.read()).items() if tensor.ndim > 1)
    elif layout.encoding == "export":
        with zipfile.ZipFile(io.BytesIO(file.read())) as archive:
            for member in archive.infolist():
                if "/weights/weight_" in member.filename and member.file_size % 4 == 0:
                    yield member.filename.rpartition("/")[2], np.frombuffer(archive.read(member), np.float32)
