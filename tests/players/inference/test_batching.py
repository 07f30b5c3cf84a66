"""Tiling a pass, and merging requests into passes."""

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

from players.inference.batcher import Batcher, Job
from players.inference.runners import _MAX_HEADER, ForwardPass, header_length
from players.inference.tiling import MAX_PASS_ROWS, plan_tiles


@given(st.integers(1, MAX_PASS_ROWS), st.integers(1, 64), st.sampled_from([0.05, 1, 20]), st.sampled_from([2, 100]))
def test_each_position_lands_in_a_tile_of_its_own_network(count, networks, evenness, tiles_per_slot):
    random = np.random.default_rng([count, networks])
    slots = random.choice(networks, count, p=random.dirichlet([evenness] * networks))
    tiling = plan_tiles(slots, tiles_per_slot * max(networks, 16))
    assert np.array_equal(tiling.tile_slots[tiling.destinations // tiling.shape.tile_size], slots)
    assert np.array_equal(tiling.sources[tiling.destinations], np.arange(count))
    assert set(tiling.tile_slots) <= set(slots)
    assert header_length(tiling.shape) <= _MAX_HEADER


def test_a_single_network_needs_few_shapes_and_little_padding():
    shapes = {count: plan_tiles(np.zeros(count, int), 1).shape for count in range(1, MAX_PASS_ROWS + 1)}
    assert len(set(shapes.values())) == 29
    assert all(shape.tiles == 1 and shape.rows <= max(16, 1.25 * count) for count, shape in shapes.items())


class ScriptedRunner:
    """Echoes its inputs, and finishes a pass when the test says so."""

    def __init__(self):
        self.sizes, self.finished = [], 0

    def start(self, slots, inputs):
        tiling, number = plan_tiles(slots, 64), len(self.sizes)
        self.sizes.append(len(slots))
        outputs = torch.from_numpy(np.concatenate(inputs)[tiling.sources])
        return ForwardPass(tiling, outputs, lambda: number < self.finished, lambda: 1.0)


@pytest.fixture
def runner():
    return ScriptedRunner()


def submit(batcher, runner, count, replies):
    inputs = np.random.default_rng(count).random((count, 3))
    batcher.add(runner, Job(np.arange(count) % 5, inputs, lambda rows, _: replies.append(np.array_equal(rows, inputs))))
    batcher.poll()


def test_requests_gather_while_the_device_is_busy(runner):
    batcher, replies = Batcher(), []
    for count in (10, 4, 7, 30, 31):
        submit(batcher, runner, count, replies)
    assert (runner.sizes, replies) == ([10, 11], [])
    runner.finished = 3
    batcher.poll()
    batcher.poll()
    assert (runner.sizes, replies) == ([10, 11, 61], [True] * 5)
    assert (batcher.passes, batcher.positions, batcher.is_busy) == (3, 82, False)


def test_no_pass_exceeds_the_limit(runner):
    batcher, replies = Batcher(), []
    for _ in range(7):
        submit(batcher, runner, 1000, replies)
    runner.finished = 10
    while batcher.is_busy:
        batcher.poll()
    assert (runner.sizes, replies) == ([1000, 1000, 2000, 2000, 1000], [True] * 7)
