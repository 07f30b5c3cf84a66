"""Runs and their order, as they are read from paths alone."""

import random
from collections import Counter
from pathlib import Path

import pytest

from arena.base.errors import UsageError
from arena.entrants.lineage.layouts import infer_layout
from arena.entrants.lineage.patterns import PathPattern, written_as_patterns
from arena.entrants.lineage.readings import run_names
from records.db.lineage import order_of
from tests import histories

ROOT = Path("/home/me/project")


def judge(runs, readings):
    found = {path: readings.get(ROOT / path) for paths in runs for path in paths}
    ordered = {path: each for path, each in found.items() if each and each.is_ordered}
    claims = {
        path: ((each.origin, each.restarts), order_of(each.generation, each.step)) for path, each in ordered.items()
    }
    return histories.verdict(runs, dict.fromkeys(found) | claims)


def inferred(*paths):
    return infer_layout(ROOT / path for path in paths)


def run_positions(*paths):
    readings = [inferred(*paths)[ROOT / path] for path in paths]
    names = run_names(dict.fromkeys(each.origin for each in readings))
    return [(names[each.origin], each.generation, each.step) for each in readings]


@pytest.mark.parametrize("runs", histories.HARD_CASES)
def test_ordinary_folders_give_their_true_history(runs):
    assert judge(runs, inferred(*(path for paths in runs for path in paths))) == "true"


def test_no_generated_folder_gives_a_wrong_history():
    verdicts = Counter()
    for seed in range(1500):
        runs = histories.generate(random.Random(seed))
        paths = [ROOT / path for paths in runs for path in paths]
        readings = infer_layout(paths)
        verdicts[verdict := judge(runs, readings)] += 1
        assert verdict in ("true", "no order"), seed
        # The printed layout reads the paths in the same way. Under a pattern, the files' times show a restart.
        if verdict == "true" and not any(each.restarts for each in readings.values()):
            again = {}
            for text in written_as_patterns({path: each for path, each in readings.items() if each.is_ordered}):
                again |= PathPattern(text).read(path for path in paths if path not in again)
            assert judge(runs, again) == "true", seed
    assert verdicts["true"] > 0.9 * verdicts.total()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("20240914_gen19/train/game-trial2.pth.24", ("trial2", 19, 24)),
        ("20240914_gen19_fixed/train/game-trial2.pth", ("trial2", 19, None)),
        ("runs/wide/checkpoints/iter_12.pt", ("wide", 12, None)),
        ("runs/wide/gen3/epoch_5.pt", ("wide", 3, 5)),
        ("runs/7/gen3.pt", ("7", 3, None)),
        ("lightning_logs/version_0/checkpoints/epoch=3-step=400-val_loss=0.21.ckpt", ("version_0", 3, 400)),
        ("wide/checkpoint-500/model.safetensors", ("wide", 500, 500)),
        ("wide/checkpoint-500/pytorch_model.bin", ("wide", 500, 500)),
        ("wide/temp/checkpoint_12.pth.tar", ("wide", 12, None)),
        ("wide/model_0500.pt", ("wide", None, 500)),
        ("wide/global_step70/mp_rank_00_model_states.pt", ("wide", 70, 70)),
        ("wide/model-Iteration7.pt.gz", ("wide", 7, None)),
        ("checkpoints/gen2.pt", ("project", 2, None)),
        ("checkpoints/best.pt", ("project", None, None)),
    ],
)
def test_the_documented_layouts_keep_their_runs(path, expected):
    assert run_positions(path) == [expected]


@pytest.mark.parametrize(
    ("paths", "runs"),
    [
        ("nets/wide_gen3.pt nets/deep_gen3.pt nets/wide_gen4.pt", "wide deep wide"),
        ("a/resnet_gen3.pt b/resnet_gen3.pt", "a b"),
        ("a/gen1/game-trial1.pth b/gen1/game-trial1.pth a/gen2/game-trial1.pth", "a b a"),
        ("a/version_0/epoch=1.ckpt b/version_0/epoch=1.ckpt", "a-version_0 b-version_0"),
        ("w/2024-09-14_gen1_loss0.31.pt w/2024-09-15_gen2_loss0.25.pt", "w w"),
        ("w/resnet_64_gen1.pt w/resnet_128_gen1.pt", "resnet_64 resnet_128"),
        ("w/lr=0.1-epoch=1.pt w/lr=0.01-epoch=1.pt", "lr=0.1 lr=0.01"),
        ("w/iter_5.pt w/iter_5_ema.pt", "w ema"),
        ("w/寬_gen1.pt w/深_gen2.pt", "寬 深"),
    ],
)
def test_runs_are_named_by_what_tells_them_apart(paths, runs):
    assert [run for run, _, _ in run_positions(*paths.split())] == runs.split()


@pytest.mark.parametrize(
    ("paths", "pattern"),
    [
        ("resnet_64.pt resnet_128.pt", "resnet_{step}.pt"),
        ("w/1000/model.pt w/2000/model.pt", "{step}/model.pt"),
        ("epoch_5_lr_0.01.pt epoch_6_lr_0.01.pt epoch_7_lr_0.001.pt", "epoch_{generation}_lr_{lr}.pt"),
        ("iter_1_wr55.pt iter_2_wr61.pt iter_3_wr55.pt", "iter_{generation}_wr{wr}.pt"),
        ("03-01-2025_iter5.pt 03-02-2025_iter6.pt 03-02-2025_iter7.pt", "03-{}-2025_iter{generation}.pt"),
        ("epoch1_batch100.pt epoch1_batch200.pt", "epoch{generation}_batch{batch}.pt"),
        ("exp_epochs10/model.pt exp_epochs20/model.pt", "exp_epochs{step}/model.pt"),
        ("model_7M.pt model_25M.pt model_125M.pt", "model_{step}.pt"),
        ("model_v1.pt model_v2.pt", "model_v{step}.pt"),
        ("epoch=1-loss=0.51.pt epoch=1-loss=0.62.pt epoch=2-loss=0.4.pt", "epoch={generation}-loss={loss}.pt"),
    ],
)
def test_an_uncertain_order_is_not_claimed_but_a_pattern_is_offered(paths, pattern):
    readings = inferred(*paths.split())
    assert [(each.is_ordered, each.is_uncertain) for each in readings.values()] == [(False, True)] * len(readings)
    assert written_as_patterns(readings) == [pattern]
    assert all(each.is_ordered for each in PathPattern(pattern).read(readings).values())


def test_the_other_fields_that_vary_are_attributes():
    paths = [
        f"v2/lr{lr}/opt={opt}/step_{step}-val_loss={step / 70:.2f}.pt"
        for lr in (0.1, 3e-05)
        for opt in ("adam", "sgd")
        for step in (7, 35)
    ]
    readings = inferred(*paths)
    assert readings[ROOT / paths[-1]].attributes == {"lr": 3e-5, "opt": "sgd", "val_loss": 0.5}
    assert written_as_patterns(readings) == ["lr{lr}/opt={opt}/step_{step}-val_loss={val_loss}.pt"]


def test_a_pattern_matches_the_end_of_a_path_part_by_part():
    pattern = PathPattern("runs/{run}/{}/lr{lr}_{step}.pt")
    paths = ["runs/a/job1/lr0.1_500k.pt", "runs/a/job2/lr0.1_1M.pt", "runs/a/b/c/lr1_5.pt", "runs/a/b/lr1_last.pt"]
    first, second = pattern.read(ROOT / path for path in paths).values()
    assert (first.origin, first.origin.names()[0]) == (second.origin, "a")
    assert (first.step, second.step, first.attributes) == (500_000, 1_000_000, {"lr": 0.1})


@pytest.mark.parametrize("text", ["{step", "{a.b}.pt", "{step:d}.pt", "{run}/{run}.pt", "/", "{0}"])
def test_a_bad_pattern_is_one_line(text):
    with pytest.raises(UsageError, match=r"^[^\n]*is not a pattern like[^\n]*$"):
        PathPattern(text)
