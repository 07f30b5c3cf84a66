"""Tests of checkpoint file formats, file names and size limits."""

import gzip
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from arena import Arena
from arena.entrants.naming import names_for
from arena.entrants.registration.discovery import checkpoints_under
from players import load_network
from players.networks.checkpoints import limits
from players.networks.layout import Layout
from players.networks.model import Model, empty_tower
from players.networks.reading import parse_model, read_model
from referee import ArenaError
from tests.support import DATA, ROOT, reference_module, save_checkpoint, start_of

PLAIN = Model.of(reference_module())


def save_shards(folder, suffix, index=True):
    (folder := Path(folder)).mkdir()
    stem, save = ("pytorch_model", torch.save) if suffix == "bin" else ("model", safetensors.torch.save_file)
    files = {name: f"{stem}-{n % 3 + 1:05}-of-00003.{suffix}" for n, name in enumerate(PLAIN.tensors)}
    for file in set(files.values()):
        save({name: tensor for name, tensor in PLAIN.tensors.items() if files[name] == file}, folder / file)
    if index:
        (folder / f"{stem}.{suffix}.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
    return sorted(folder.iterdir())


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("suffix", ["safetensors", "bin"])
def test_a_set_of_shards_is_one_checkpoint(suffix, index):
    files = save_shards("gen3", suffix, index)
    torch.save({}, "gen3/optimizer.pt")
    assert {read_model(path).sha256 for path in (Path("gen3"), *files)} == {PLAIN.sha256}
    for given in ([Path()], files, files[1:2]):
        assert list(checkpoints_under(given)) == [files[-1] if index else files[0]]
    assert next(names_for(files[-1])) == "gen3"
    files[1].write_bytes(files[1].read_bytes()[:-9])
    with pytest.raises(ArenaError, match="truncated or damaged"):
        read_model(Path("gen3"))
    files[1].unlink()
    with pytest.raises(ArenaError, match=f"the shard {files[1].name} is missing"):
        read_model(Path("gen3"))


@pytest.mark.parametrize(
    ("shard", "cause"),
    [("../a.safetensors", "own folder"), ("model-00001-of-00003.safetensors", "does not hold it"), (1, "damaged")],
)
def test_a_wrong_index(shard, cause):
    index = save_shards("net", "safetensors")[-1]
    index.write_text(json.dumps({"weight_map": json.loads(index.read_text())["weight_map"] | {"x": shard}}))
    with pytest.raises(ArenaError, match=cause):
        read_model(index)


def test_what_a_folder_gives():
    data = save_checkpoint("runs/hf/pytorch_model.bin").read_bytes()
    Path("runs/hf/training_args.bin").touch()
    Path("runs/iter_4.pth.tar.gz").write_bytes(gzip.compress(data))
    Path("runs/own.safetensors.gz").write_bytes(gzip.compress(PLAIN.to_bytes()))
    found = list(checkpoints_under([Path("runs")]))
    assert [next(names_for(path)) for path in found] == ["hf", "iter_4", "own"]
    assert {read_model(path).sha256 for path in [*found, Path("runs/hf")]} == {PLAIN.sha256}
    with pytest.raises(ArenaError, match="give the path of the checkpoint file itself"):
        read_model(Path("runs"))


def test_finding_checkpoints_is_light():
    code = "import sys, arena.entrants.registration.discovery; assert not {'torch', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


@pytest.mark.parametrize(
    ("path", "name", "generation"),
    [
        ("iter_12.pt", None, 12),
        ("checkpoint_1.pth.tar", None, 1),
        ("ckpt_0005.pt", None, 5),
        ("model-Iteration7.pt.gz", None, 7),
        ("checkpoint-500/model.safetensors", None, 500),
        ("gen3/iter_12.pt", None, 3),
        ("gen3/iter_12.pt", "gen7", 7),
        ("gen3/a.pt", "iter_9", 3),
        ("iter_12.pt", "wide", 12),
        ("game-trial2.pth.24", None, None),
        ("checkpoint_20240914.pt", None, None),
        ("checkpoint_2024-09-14.pt", None, None),
        ("my_checkpoint2_runs/jupiter_5.pt", None, None),
    ],
)
def test_generations(path, name, generation):
    assert Arena().register(save_checkpoint(Path("a/b/c", path)), name=name).generation == generation


def test_a_file_with_no_checksums():
    torch.serialization.set_crc32_options(False)
    try:
        save_checkpoint("a.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    assert read_model(Path("a.pt")).sha256 == PLAIN.sha256


def test_other_files_are_called_what_they_are():
    with pytest.raises(ArenaError, match="plain pickle"):
        parse_model(pickle.dumps(PLAIN.tensors))
    with pytest.raises(ArenaError, match="truncated"):
        parse_model(gzip.compress(PLAIN.to_bytes())[:-20])
    with pytest.raises(ArenaError, match="leave out key="):
        parse_model(PLAIN.to_bytes(), key="ema")


def test_stored_weights_keep_their_hashes():
    files = list((DATA / "release-1/arena.db.files/weights").iterdir())
    assert files and [read_model(file).sha256 for file in files] == [file.stem for file in files]


@pytest.mark.parametrize("file", ["torch-2.4.pt2", "torch-2.7.pt2"])
def test_exports_in_the_old_container(file):
    """Each was saved by that version of torch. Its policy is the first 61 observation values, doubled."""
    logits, _ = load_network(Path(__file__).with_name(file), trust=True).evaluate([start_of()])
    assert np.array_equal(logits[0], 2 * start_of().observation()[:61])
    with pytest.raises(ArenaError, match="trust=True"):
        load_network(Path(__file__).with_name(file))


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_PARAMETERS", "MAX_BLOCKS"])
def test_limits_apply_to_what_gzip_holds(limit, monkeypatch):
    data = gzip.compress(safetensors.torch.save({name: 0 * tensor for name, tensor in PLAIN.tensors.items()}))
    monkeypatch.setattr(limits, limit, 0 if limit == "MAX_BLOCKS" else 5000)
    with pytest.raises(ArenaError, match="over the limit"):
        parse_model(data)


UNDER_A_CAP = """
import pathlib, resource, sys, psutil
from players.networks.reading import read_model
from referee import ArenaError

cap = psutil.Process().memory_info().vms + (200 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in sys.argv[1:]:
    try:
        print(read_model(pathlib.Path(name)).sha256)
    except ArenaError as error:
        print(error)
"""


def save_claim(path, channels):
    blanks = empty_tower(Layout("reference", 2, channels, {"value": 1})).state_dict()
    torch.save({name: torch.zeros(1).expand(blank.shape or [1]) for name, blank in blanks.items()}, path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_huge_claims_are_refused_under_a_memory_cap():
    save_claim("huge.pt", 3000)
    save_claim("hollow.pt", 2300)
    layout = Layout("planes-1", 1, 10**10).to_json()
    safetensors.torch.save_file({"a": torch.zeros(1)}, "huge.safetensors", {"pathogen-arena": layout})
    for name, size in (("3GiB.pt", 3 << 30), ("1GiB.pt", 1 << 30)):
        with Path(name).open("wb") as file:
            file.truncate(size)
    Path("zeros.pt.gz").write_bytes(gzip.compress(bytes(1 << 20)) * 3000)
    with zipfile.ZipFile("bomb.pt", "w") as archive:
        archive.writestr("a/data.pkl", b"")
        archive.infolist()[0].file_size = 3 << 30
    with zipfile.ZipFile("long.pt", "w") as archive:
        archive.writestr("a/data.pkl", b"\x80\x05\x96" + (1 << 33).to_bytes(8, "little"))
    save_checkpoint("good.pt")
    expected = {
        "huge.pt": "limit of 200,000,000 parameters",
        "hollow.pt": "claims the shape",
        "huge.safetensors": "limit of 200,000,000 parameters",
        "3GiB.pt": "limit of 2 GiB",
        "1GiB.pt": "neither",
        "zeros.pt.gz": "neither",
        "bomb.pt": "unpacked size is over the limit of 2 GiB",
        "long.pt": "damaged",
        "good.pt": PLAIN.sha256,
    }
    command = [sys.executable, "-c", UNDER_A_CAP, *(str(Path(name).absolute()) for name in expected)]
    lines = subprocess.run(command, check=True, capture_output=True, text=True, cwd=ROOT).stdout.splitlines()
    assert [line for line, cause in zip(lines, expected.values(), strict=True) if cause not in line] == []
