"""`Model.of` keeps the notes for the user."""

import pytest
import torch

from players.networks.custom.module import CustomNetwork
from players.networks.layout import Layout
from players.networks.model import Model
from tests import torchscript
from tests.support import reference_module

MODULES = {
    "tower": reference_module,
    "script": lambda: torchscript.script(torch.nn.Linear(2, 2)),
    "custom": lambda: CustomNetwork(torch.nn.Linear(2, 2), Layout("export")),
    "plain": lambda: torch.nn.Linear(2, 2),
}


@pytest.mark.parametrize("kind", MODULES)
def test_notes_are_kept_for_every_kind_of_module(kind):
    assert Model.of(MODULES[kind](), iter(["a note"])).notes == ("a note",)
