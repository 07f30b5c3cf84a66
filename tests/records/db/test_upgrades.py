from dataclasses import asdict

from players.learning.config import TrainConfig
from records.db.migrations.values import upgraded_run_settings


def test_a_run_of_release_1_keeps_its_method():
    method = {"encoding": "planes-1", "optimiser": "adamw", "teacher": False, "tactics": False}
    assert upgraded_run_settings({"blocks": 1, "init": None}) == {"blocks": 1, "init": None} | method


def test_a_run_that_went_on_from_a_network_is_not_given_an_encoding():
    assert "encoding" not in upgraded_run_settings({"init": "gen23"})


def test_later_settings_stay_as_they_are():
    assert upgraded_run_settings(asdict(TrainConfig())) == asdict(TrainConfig())
