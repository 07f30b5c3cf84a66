"""Credentials that a checkpoint's configuration holds never become attributes."""

import json
import random
import string
from pathlib import Path

import pytest
import safetensors.torch
import torch

from players.networks.checkpoints.saved_values import saved_values
from tests.support import reference_module


@pytest.mark.parametrize(
    "config",
    [
        {"wandb_api_key": "abc"},
        {"HF_TOKEN": "abc"},
        {"neptune": {"apiToken": "abc"}},
        {"apikey": "abc"},
        {"db_password": 123456},
        {"AWSSecretAccessKey": "abc"},
        {"credentials": {"user": "abc"}},
        {"tracking_uri": "postgresql://me:abc@db/runs"},
        {"notify": "https://chat.example/hooks/T01/B02/abc"},
        {"command": "train.py --lr 0.1 --api-key abc"},
    ],
)
def test_a_credential_is_left_out(config):
    assert saved_values({"lr": 0.1, "config": config}) == {"lr": 0.1}


@pytest.mark.parametrize(
    ("prefix", "alphabet", "length"),
    [("", "0123456789abcdef", 40), ("hf_", string.ascii_letters, 34), ("x-", string.ascii_letters + string.digits, 25)],
)
def test_a_random_token_is_left_out_under_any_name(prefix, alphabet, length):
    chance = random.Random(0)
    tokens = [prefix + "".join(chance.choices(alphabet, k=length)) for _ in range(1000)]
    assert sum(bool(saved_values({"tracker": token})) for token in tokens) <= 10


def test_hyperparameters_with_similar_names_are_kept():
    config = {
        "key_dim": 64,
        "num_tokens": 36,
        "pin_memory": True,
        "tokenizer": "cells",
        "author": "someone",
        "env": "pathogen",
        "schedule": "CosineAnnealingWarmRestarts",
        "git_commit": "9f2c4e1a7b3d8f605c1e2a4b7d9f0c3e5a8b1d62",
    }
    assert saved_values(config) == config


def test_a_saved_key_reaches_neither_the_database_nor_a_backup(arena):
    torch.save({"model": reference_module().state_dict(), "config": {"lr": 0.1, "api_key": "hunter2"}}, "gen1.pt")
    safetensors.torch.save_file(reference_module(1).state_dict(), "gen2.safetensors", {"hf_token": "hunter2"})
    arena("register", ".")
    arena("backup", "copy.db")
    assert '"lr": 0.1' in json.dumps(arena("players", "--json").json)
    stored = [file for file in Path().rglob("*") if file.is_file() and ".db" in str(file)]
    assert len(stored) >= 4
    assert not [file for file in stored if b"hunter2" in file.read_bytes()]
