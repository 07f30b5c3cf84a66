"""Curves as a TensorBoard that stays open shows them, through the Python loader of `--load_fast=false`."""

import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray
from torch.utils.tensorboard import SummaryWriter

from arena.base.tensorboard import Scalar, append_scalars
from arena.training.curves import LossWriter
from referee.support.errors import ArenaError

FOLDER = Path("board")


@pytest.fixture
def shown():
    loader = EventAccumulator(str(FOLDER))

    def reload(tag="elo"):
        points = loader.Reload().Tensors(tag)
        assert len({point.step for point in points}) == len(points), "a superseded point is still shown"
        return {point.step: make_ndarray(point.tensor_proto).item() for point in points}

    return reload


def draw(curve):
    append_scalars(FOLDER, [Scalar("elo", step, value) for step, value in curve.items()], purge_step=0)


def test_each_curve_supersedes_the_last_in_one_file(shown):
    rng = random.Random(0)
    for _ in range(20):
        curve = {step: rng.randrange(1000) for step in sorted(rng.sample(range(30), rng.randint(1, 10)))}
        draw(curve)
        assert shown() == curve
    assert len(list(FOLDER.iterdir())) == 1


def test_an_unchanged_curve_is_not_written_again():
    draw({0: 0.1, 1: 0.2})
    (file,) = FOLDER.iterdir()
    before = file.read_bytes()
    draw({0: 0.1, 1: 0.2})
    assert file.read_bytes() == before


def test_the_curve_of_release_3_is_superseded(shown):
    with SummaryWriter(str(FOLDER), purge_step=0, filename_suffix=".arena-elo") as writer:
        writer.add_scalar("elo", 5, 9)
    assert shown() == {9: 5}
    draw({1: 7})
    assert shown() == {1: 7}


@pytest.mark.parametrize("lost", [1, 10, 35])
def test_the_curve_goes_on_after_a_write_was_cut_short(shown, lost):
    draw({0: 1, 1: 2})
    (file,) = FOLDER.iterdir()
    file.write_bytes(file.read_bytes()[:-lost])
    assert shown() == {0: 1}
    draw({0: 3, 1: 4})
    assert shown() == {0: 3, 1: 4}


def test_a_resumed_run_supersedes_the_losses_after_its_checkpoint(shown, monkeypatch):
    monkeypatch.setattr("records.db.runs.add_losses", lambda *_: None)
    for steps, loss in (((1, 2, 3, 4), 9), ((3,), 5)):
        writer = LossWriter(None, FOLDER.name, Path())
        for step in steps:
            writer.add(SimpleNamespace(step=step, training={"value": loss}, held_out={}), 0, 0, 0)
    assert shown("value/training") == {1: 9, 2: 9, 3: 5}


def test_a_folder_that_cannot_be_written_is_named():
    FOLDER.touch()
    with pytest.raises(ArenaError, match="cannot write TensorBoard curves in board"):
        draw({0: 1})
