import gzip
from pathlib import Path

import numpy as np
import pytest

from players.learning.data.dataset import read_datasets
from referee import ArenaError
from tests.support import finished_game, positions_of, sgf_of

pytestmark = pytest.mark.slow


@pytest.fixture
def rows():
    games = [game.copy() for game in positions_of(5)][:20]
    table = np.zeros((len(games), 1024), "<f4")
    for number, (row, game) in enumerate(zip(table, games, strict=True)):
        row[:809], row[931] = game.observation(), number / 32
        row[[start + action for action in game.legal_actions() for start in (809, 870)]] = 1
    return table.tobytes()


def test_a_self_play_folder_as_the_reference_leaves_it(rows):
    files = {
        "1.log": rows,
        "2.log": rows[: 3 * 4096 + 100],
        "3.log.gz": gzip.compress(rows, 0)[: 5 * 4096 + 2000],
        "4.log": b"",
        "5.log": rows[:100],
        "6.sgf": sgf_of(finished_game(0)).encode(),
        "7.txt": b"text" * 2048,
    }
    Path("run").mkdir()
    for name, data in files.items():
        Path("run", name).write_bytes(data)
    found = read_datasets([Path("run")])
    assert [(part["value"] * 32).tolist() for part in found.parts] == [list(range(size)) for size in (20, 3, 5)]
    assert [note.partition(", as ")[0] for note in found.notes] == [
        "kept only the complete rows of run/2.log, run/3.log.gz: the file is truncated",
        "skipped run/4.log: the file is empty",
        "skipped run/5.log, run/6.sgf, run/7.txt: not a dataset",
    ]
    assert len(read_datasets([Path("run/2.log")]).parts[0]) == 3
    for name, cause in (("4.log", "empty"), ("6.sgf", "not a dataset"), ("absent", "No such file")):
        with pytest.raises(ArenaError, match=f"run/{name}: .*{cause}"):
            read_datasets([Path("run/1.log"), Path("run", name)])


def test_a_folder_with_no_dataset():
    Path("a.log").touch()
    with pytest.raises(ArenaError, match=r"there is no dataset in \.; skipped a\.log: the file is empty"):
        read_datasets([Path()])
