"""A heuristic that detects when one training run continues another, as when a job is requeued into a new folder.

A guess needs two kinds of evidence. First, the step or generation numbers must continue: the run begins just after a
checkpoint of the other run, and not from zero. Second, the weights must have a high cosine similarity: training changes
weights slowly, whereas unrelated weights are almost orthogonal. Similarity alone is not enough, because the trials of a
hyperparameter sweep often start from the same weights.
"""

import io
import zipfile
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cache
from itertools import pairwise
from statistics import fmean, median_low
from typing import Any

import numpy as np
import safetensors.numpy
from msgspec.structs import replace

from arena.entrants.lineage.tokens import SETTING_WORDS
from players.networks.layout import layout_in
from records.db import entrants, lineage, weights
from records.db.database import Store
from records.db.entrants import Entrant
from referee.support.errors import ArenaError

MIN_SIMILARITY = 0.5
"""The lowest mean cosine similarity of weights at which a checkpoint is accepted as a parent."""
_TRIAL_SETTINGS = SETTING_WORDS - {"job", "version", "v", "run"}
"""The names of hyperparameters, such as `lr` and `seed`, that stay the same when a training is resumed.

If two training runs differ in one of these, neither is guessed to continue the other.
"""
_MIN_WEIGHTS, _MAX_WEIGHTS = 256, 4096
"""The limits on the number of weights per tensor that are used to measure how similar two networks are.

A tensor with fewer than 256 elements is skipped, because small tensors, such as those of normalization layers, are
similar in all networks. Of a large tensor, only the first 4096 elements are used.
"""
_Directions = dict[tuple[str, int], np.ndarray[Any, Any]]
"""A sample of a network's weights, for computing its cosine similarity to another network.

There is one vector for each large tensor, keyed by the tensor's name and number of elements. To make it, the tensor is
flattened and cut to its first `_MAX_WEIGHTS` elements. Their mean is subtracted, and they are scaled to unit length.
"""


def guess_parents(store: Store, changed_runs: Set[str]) -> None:
    """Guess which checkpoint each training run was continued from, and store it as the run's parent.

    Only the runs that have changed, or that might continue a run that has changed, are examined.
    """
    found = lineage.lineages(store)
    runs = {
        run: members
        for run, own in lineage.by_run(found).items()
        if run and (members := [each.entrant for each in own if lineage.position_of(each.entrant)])
    }
    directions = cache(lambda name: _directions(store, found[name].entrant))
    guesses: dict[str, Entrant | None] = {
        name: None for name, each in found.items() if each.entrant.parent_is_guess and each.run in changed_runs
    }
    for run, members in runs.items():
        child = members[0]
        if "parent" in (child.given or ()) or (child.parent_identity and not child.parent_is_guess):
            continue
        if _starts_from_zero(members):
            continue
        candidates = [each for other in runs.keys() - {run} for each in _just_before(members, runs[other])]
        if changed_runs.isdisjoint([run, *(each.run_name for each in candidates)]):
            continue
        scores = {each.name: _similarity(directions(child.name), directions(each.name)) for each in candidates}
        best = max(sorted(scores), key=scores.__getitem__, default=None)
        is_likely = best and scores[best] >= MIN_SIMILARITY and child.name not in lineage.ancestors(best, found)
        if run in changed_runs or (best and is_likely and found[best].run in changed_runs):
            guesses[child.name] = found[best].entrant if best and is_likely else None
    with store.transaction():
        for name, parent in guesses.items():
            entrant, identity = entrants.find(store, name), parent.identity if parent else None
            if entrant and entrant.parent_identity != identity:
                entrants.save(store, replace(entrant, parent_identity=identity, parent_is_guess=bool(parent)))


def _counts(members: list[Entrant]) -> list[int]:
    """Return the step of each checkpoint of a training run, or its generation if the steps do not always increase."""
    steps = [each.step for each in members if each.step is not None]
    if len(steps) == len(members) and all(first < second for first, second in pairwise(steps)):
        return steps
    return [each.generation or 0 for each in members]


def _interval(counts: list[int]) -> int:
    """Return the usual spacing of a run's checkpoints, such as 100 for the steps 100, 200, 300 and 500.

    It is the median increase between consecutive numbers, or 0 if they never increase.
    """
    return median_low([second - first for first, second in pairwise(counts) if second > first] or [0])


def _starts_from_zero(members: list[Entrant]) -> bool:
    """Return whether a training run seems to start from scratch, judging by its checkpoints' steps or generations.

    The first number must be no larger than the usual spacing. Steps 100, 200, 300 start from scratch, whereas steps
    5100, 5200, 5300 do not.
    """
    counts = _counts(members)
    return counts[0] <= max(_interval(counts), 1)


def _just_before(run: list[Entrant], other: list[Entrant]) -> list[Entrant]:
    """Return the checkpoints of the training run `other` from which `run` may have been resumed.

    They are those that precede the first checkpoint of `run` by at most twice the usual spacing. For example, if both
    runs save every 100 steps and `run` begins at step 600, they are steps 400 and 500. The list is empty if the two
    runs differ in their search settings or hyperparameters.
    """
    if (run[0].sims, run[0].precision, run[0].tuning) != (other[0].sims, other[0].precision, other[0].tuning):
        return []
    ours, others = run[0].attributes or {}, other[0].attributes or {}
    if any(ours[key] != others[key] for key in ours.keys() & others.keys() & _TRIAL_SETTINGS):
        return []
    start, theirs = _counts(run)[0], _counts(other)
    reach = 2 * max(_interval(_counts(run)), _interval(theirs) or theirs[0], 1)
    return [each for each, count in zip(other, theirs, strict=True) if start - reach <= count < start]


def _similarity(first: _Directions, second: _Directions) -> float:
    """Return the mean cosine similarity of two networks' corresponding tensors, or 0 if the architectures differ."""
    if not first or first.keys() != second.keys():
        return 0.0
    return fmean(float(first[key] @ second[key]) for key in first)


def _directions(store: Store, entrant: Entrant) -> _Directions:
    """Return a unit vector for each large weight tensor of an entrant, for computing cosine similarities.

    Returns:
        Float32 arrays of shape [min(size, _MAX_WEIGHTS)], keyed by the tensor's name and size. Each holds the first
        elements of the flattened tensor, minus their mean, scaled to unit length. The dict is empty if the weights
        cannot be read.
    """
    directions = {}
    with suppress(ArenaError):  # Missing weights are reported when the entrant is asked to play.
        for name, tensor in _tensors(store, entrant):
            if tensor.size >= _MIN_WEIGHTS:
                sample = np.nan_to_num(tensor.ravel()[:_MAX_WEIGHTS].astype(np.float64), posinf=0, neginf=0)
                sample -= sample.mean()
                directions[name, tensor.size] = (sample / (np.linalg.norm(sample) or 1)).astype(np.float32)
    return directions


def _tensors(store: Store, entrant: Entrant) -> Iterator[tuple[str, np.ndarray[Any, Any]]]:
    """Yield the weight tensors of an entrant's model, without running any stored code.

    Yields:
        Pairs of a name and an array. A built-in architecture gives its tensors of two or more dimensions. A
        torch.export model gives each weight file in its archive, read as a flat float32 array. Other exported models
        give nothing.
    """
    if (file := weights.find(store, entrant.model or "")) is None:
        return
    layout = layout_in(file.layout)
    if not layout.is_exported:
        yield from ((name, tensor) for name, tensor in safetensors.numpy.load(file.read()).items() if tensor.ndim > 1)
    elif layout.encoding == "export":
        with zipfile.ZipFile(io.BytesIO(file.read())) as archive:
            for member in archive.infolist():
                if "/weights/weight_" in member.filename and member.file_size % 4 == 0:
                    yield member.filename.rpartition("/")[2], np.frombuffer(archive.read(member), np.float32)
