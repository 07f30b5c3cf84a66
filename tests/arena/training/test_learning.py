"""Default training learns: the default network, encoding, teacher and optimiser, through a whole run."""

from itertools import islice

import numpy as np
import pytest
import torch
from torch.nn import functional

from arena import Arena
from players import load_network
from players.learning.data.samples import batch_of, joined
from players.learning.selfplay.openings import BALANCED_SHARE, endless_starts
from players.learning.selfplay.teacher import Teacher

pytestmark = pytest.mark.slow


def first_generation(database, **options):
    run = Arena(database).train(generations=1, games=20, pairs=0, workers=1, seed=1, **options)
    return load_network(run.generations[0].weights)


def policy_and_value_losses(network, batch):
    logits, values = network.evaluate_states(batch.states)
    legal_logits = torch.from_numpy(np.where(batch.legal, logits, -1e4))
    policy_loss = functional.cross_entropy(legal_logits, torch.from_numpy(batch.policy))
    return policy_loss.item(), np.mean((values - batch.value) ** 2)


def test_a_generation_predicts_new_games_better_than_one_that_could_not_learn():
    """`planes-2` plays well untrained, so the yardstick is the same run with a learning rate of next to nothing."""
    starts = islice(endless_starts(99, BALANCED_SHARE, play_setup=False), 30)
    samples = joined([Teacher(1000).play(*start).samples for start in starts])
    unseen = batch_of(samples, np.zeros(len(samples), np.int64))
    policy, value = policy_and_value_losses(first_generation("usual.db"), unseen)
    frozen_policy, frozen_value = policy_and_value_losses(first_generation("frozen.db", learning_rate=1e-12), unseen)
    assert policy < frozen_policy - 0.005
    assert value < 0.93 * frozen_value
