"""An entrant is named after its numbered file, not a copy like `best.pt`. `watch` waits for a checkpoint's files."""

import shutil
from pathlib import Path

import onnx
import pytest
from torch import nn

from arena import Arena
from arena.entrants.registration.watcher import SETTLE_SECONDS, Watcher
from arena.scheduler.events import NewcomersRated
from records.db import entrants
from records.db.database import open_store
from tests.players.networks.routes import saved
from tests.support import save_checkpoint

pytestmark = pytest.mark.slow


def listed():
    return [(player.name, player.generation) for player in Arena().players()]


@pytest.mark.parametrize("copy", [shutil.copy, lambda source, link: Path(link).symlink_to(source.name)])
def test_in_a_folder_the_numbered_file_gives_the_name(copy):
    copy(save_checkpoint("run/iter_2.pt"), "run/best.pt")
    assert {each.name for each in Arena().register_all("run")} == {"iter_2"}
    assert listed() == [("iter_2", 2)]


def test_the_numbered_file_renames_an_entrant_that_has_played():
    Arena().register(save_checkpoint("best.pt"), sims=1)
    Arena().match("best", "random", pairs=1)
    assert Arena().register(save_checkpoint("iter_2.pt"), sims=1).name == "iter_2"
    for later in ("best.pt", save_checkpoint("iter_3.pt")):
        Arena().register(later, sims=1)
    assert [(player.name, player.generation, player.games) for player in Arena().players()] == [("iter_2", 2, 2)]


@pytest.mark.parametrize("name", ["champion", "best"])
def test_a_name_that_the_user_chose_stays(name):
    Arena().register(save_checkpoint("best.pt"), name=name)
    Arena().register(save_checkpoint("iter_2.pt"))
    assert listed() == [(name, 2)]


def test_an_entrant_that_is_playing_is_renamed_later():
    Arena().register(save_checkpoint("best.pt"))
    with open_store(Arena().path) as store, store.sharing(entrants.lock_name("best")):
        assert "it keeps its name" in Arena().register(save_checkpoint("iter_2.pt")).notes[-1]
    Arena().register("iter_2.pt")
    assert listed() == [("iter_2", 2)]


def test_watch_follows_a_rewritten_file_to_its_numbered_copies(monkeypatch):
    monkeypatch.setattr("arena.entrants.registration.watcher.SETTLE_SECONDS", 0)
    monkeypatch.setattr("arena.scheduler.watching.YARDSTICKS", ("random",))
    rounds = iter([[("latest", 2)], [("iter_1", 1), ("iter_2", 2)]])

    def write_more(event):
        if isinstance(event, NewcomersRated):
            for stem, seed in next(rounds):
                save_checkpoint(f"run/{stem}.pt", seed)

    save_checkpoint("run/latest.pt", 1)
    with pytest.raises(StopIteration):
        Arena().watch("run", pairs=1, sims=1, interval=0.01, on_event=write_more)
    assert [(p.name, p.generation, p.games) for p in Arena().players()] == [("iter_1", 1, 4), ("iter_2", 2, 4)]


def test_an_onnx_file_is_offered_again_when_its_weights_arrive():
    Path("run").mkdir()
    model = onnx.load(saved(nn.Linear(809, 61), "onnx")[0])
    onnx.save(model, "run/net.onnx", save_as_external_data=True, location="net.onnx.data")
    Path("run/net.onnx.data").rename("late")
    watcher = Watcher(Path("run"))
    looks = (watcher.settled(look * SETTLE_SECONDS) for look in range(5))
    assert [next(looks) for _ in range(3)] == [[], [Path("run/net.onnx")], []]
    Path("late").rename("run/net.onnx.data")
    assert list(looks) == [[], [Path("run/net.onnx")]]
