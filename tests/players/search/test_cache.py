"""The evaluation cache saves evaluations, and changes no decision."""

import random
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from players.agents.builtins import builtin
from players.inference.service import CPU_SERVICE
from players.networks.encoding import guided, planes, reference
from players.networks.encoding.inputs import INPUTS
from players.search.cache import new_cache
from players.search.search import Search, decide, play_forced
from players.search.settings import network_settings
from tests.pinned_play import HashEvaluator
from tests.support import positions_of, start_of

SETTINGS = network_settings(20)


class Counting(HashEvaluator):
    def __init__(self):
        super().__init__(reads_setup=False)
        self.batches = []

    def evaluate_states(self, states):
        self.batches.append(states.copy())
        return super().evaluate_states(states)


@pytest.mark.parametrize("entries", [2, 2**14])
def test_a_game_is_decided_as_without_a_cache_however_small_it_is(entries):
    game, search = start_of(), Search(SETTINGS, HashEvaluator(False), cache=new_cache(entries))
    play_forced(game, SETTINGS)
    while game.turn < 12:
        cached, fresh = search.decide(game, 3), decide(game, 3, SETTINGS, HashEvaluator(False))
        assert (cached.action, cached.value) == (fresh.action, fresh.value) and (cached.policy == fresh.policy).all()
        game.play(cached.action)
        play_forced(game, SETTINGS)
    lookups, misses = search.cache.counts[0]
    assert misses == search.evaluations and (misses < 0.85 * lookups) == (entries > 2)


def test_a_position_that_several_trees_wait_for_is_evaluated_once():
    search, decided = Search(SETTINGS, evaluator := Counting(), width=8), []
    for tag in range(8):
        search.add(tag, start_of(), 0)
    while len(search):
        decided += search.step()
    assert [len(batch) for batch in evaluator.batches] == [1] * 21 and len({d.value for _, d in decided}) == 1


class Deferred(HashEvaluator):
    """An `AsyncEvaluator`, which evaluates a batch only when its result is asked for."""

    def submit(self, states):
        return SimpleNamespace(is_done=True, device_seconds=0.0, result=lambda: self.evaluate_states(states))


@pytest.mark.parametrize("entries", [8, 2**12])
def test_searches_that_share_a_cache_may_all_have_a_batch_on_the_device(entries):
    cache, chance, decided = new_cache(entries), random.Random(0), {}
    searches = [Search(SETTINGS, Deferred(False), width=3, cache=cache) for _ in range(4)]
    for seed in range(24):
        searches[seed % 4].add(seed, start_of(seed % 5), seed)
    while busy := [search for search in searches if len(search)]:
        (search := chance.choice(busy)).collect()
        decided.update(search.advance())
        search.submit()
    expected = [decide(start_of(seed % 5), seed, SETTINGS, HashEvaluator(False)).value for seed in range(24)]
    assert [decided[seed].value for seed in range(24)] == expected


def test_a_failed_batch_leaves_nothing_that_another_search_would_trust():
    class Failing(Counting):
        def evaluate_states(self, states):
            raise RuntimeError

    cache = new_cache(256)
    with pytest.raises(RuntimeError):
        Search(SETTINGS, Failing(), cache=cache).decide(start_of(), 0)
    after = Search(SETTINGS, Counting(), cache=cache).decide(start_of(), 0)
    assert after.value == decide(start_of(), 0, SETTINGS, Counting()).value


@pytest.mark.parametrize(
    ("encode", "reads_order"),
    [(planes.encode, False), (guided.encode, False), (INPUTS["lookahead-1"].encode, False), (reference.encode, True)],
)
def test_positions_share_an_entry_only_if_the_network_sees_the_same(encode, reads_order):
    """Each position up to two actions on from those of a game is searched with no simulations, which is one lookup."""
    evaluator, inputs_by_entry, searched = Counting(), defaultdict(set), 0
    evaluator.reads_order = reads_order
    search = Search(network_settings(0), evaluator, cache=new_cache(2**16))
    games = [game.copy() for game in positions_of(1)][20:70]
    for _ in range(2):
        games += [game.after_move([action]) for game in games for action in game.legal_actions()]
    for game in {game.history: game for game in games if len(game.legal_actions()) > 1}.values():
        search.decide(game, 0)
        inputs_by_entry[int(search._heads["entry"][0])].add(b"".join(map(np.ndarray.tobytes, encode(game.state()))))
        searched += 1
    assert {len(inputs) for inputs in inputs_by_entry.values()} == {1}
    assert reads_order or len(inputs_by_entry) < searched, "orders of markers are found to be the same"


def test_entrants_with_one_model_share_its_cache():
    first, second = (builtin(name).agent.build(4, CPU_SERVICE) for name in ("starter", "starter@6"))
    assert first._search.cache is second._search.cache
