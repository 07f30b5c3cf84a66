"""From a regression to its cause, in a real browser. The cause is known: the value head's sign is flipped."""

import pytest
import torch

from arena import Arena
from players.agents.builtins import STARTER_WEIGHTS
from players.networks.reading import parse_model
from tests import torchscript
from tests.instant_games import by_strength, instant_games
from tests.support import save_checkpoint

pytestmark = pytest.mark.slow


class Scripted(torch.nn.Module):
    """A network to save as TorchScript, which can run code and so needs trust."""

    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(809, 62)

    def forward(self, x):
        y = self.layer(x)
        return y[:, :61], y[:, 61].tanh()


def register_run(arena):
    net = parse_model(STARTER_WEIGHTS.read()).tower()
    Arena().register(net, name="gen0", run="mine", sims=2)
    with torch.no_grad():
        net.value.weight *= -1
    Arena().register(net, name="gen1", run="mine", sims=2)
    with instant_games(by_strength({"gen0": 300, "gen1": 0}.get)):
        arena("match", "gen0", "gen1", "--pairs", 40)


def test_a_regression_leads_to_its_cause_and_its_worst_position(arena, url, open_page):
    register_run(arena)
    page = open_page(url + "runs")
    page.click("#runs td:last-child a:text('gen1')")
    assert "significantly weaker than gen0" in page.inner_text("#regression")
    assert "It is weaker than gen0. The likely cause is its value head" in page.inner_text("#summary")
    assert page.locator("#measures thead th").all_inner_texts() == ["", "gen1", "gen0"]
    Arena().edit("gen1", note="flipped")
    page.wait_for_selector("#note")  # The findings outlast a live update.
    value = page.inner_text("#worst tbody td:nth-child(2)")
    page.click("#worst a")
    page.wait_for_selector("#thoughts table")
    assert page.locator("#thoughts th[colspan]").all_inner_texts() == ["gen1", "gen0"]
    assert f"{value} by the network" in page.inner_text("#thoughts p").replace("−", "-")
    assert not page.is_visible("#go-on")
    page.click("#analyse")
    page.wait_for_selector("#chances polygon")
    page.goto(url + "entrant?name=gen0")
    assert page.is_visible("#diagnose") and not page.locator("#regression, #summary").count()


def test_a_costly_network_is_left_to_the_terminal(arena, url, open_page):
    arena("register", save_checkpoint("deep.pt"), "--sims", 2000)
    page = open_page(url + "entrant?name=deep")
    page.click("#diagnose")
    assert "arena diagnose deep" in page.inner_text("#findings .problem")
    assert page.is_visible("#diagnose")


def test_an_untrusted_network_is_not_run(compiled, another_user, url, open_page):
    torchscript.trace(Scripted(), torch.zeros(1, 809)).save("net.pt")
    Arena().register("net.pt", trust=True, sims=1)
    another_user()
    page = open_page(url + "entrant?name=net")
    page.click("#diagnose")
    assert "arena serve --trust" in page.inner_text("#findings .problem")
