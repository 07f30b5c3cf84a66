from pathlib import Path

import pytest

from records.places import place_of, run_names


def found(*paths):
    places = [place_of(Path("/home/me/project", path)) for path in paths]
    names = run_names(dict.fromkeys(place.origin for place in places))
    return [(names[place.origin], place.generation, place.step) for place in places]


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
        ("checkpoints/gen2.pt", ("project", 2, None)),
        ("checkpoints/best.pt", ("project", None, None)),
    ],
)
def test_a_path_gives_its_place(path, expected):
    assert found(path) == [expected]


@pytest.mark.parametrize(
    ("paths", "runs"),
    [
        ("nets/wide_gen3.pt nets/deep_gen3.pt nets/wide_gen4.pt", "wide deep wide"),
        ("a/resnet_gen3.pt b/resnet_gen3.pt", "a b"),
        ("a/gen1/game-trial1.pth b/gen1/game-trial1.pth a/gen2/game-trial1.pth", "a b a"),
        ("a/version_0/epoch=1.ckpt b/version_0/epoch=1.ckpt", "a-version_0 b-version_0"),
        ("w/2024-09-14_gen1_loss0.31.pt w/2024-09-15_gen2_loss0.25.pt", "w w"),
    ],
)
def test_files_of_one_run_get_one_name_and_others_another(paths, runs):
    assert [run for run, _, _ in found(*paths.split())] == runs.split()
