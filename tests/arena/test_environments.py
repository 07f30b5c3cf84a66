"""Starting positions, forced and illegal actions, and the single-agent environment."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import arena
from referee import Game, random_setup
from tests.support import finished_game, positions_of, reference_module, sgf_of, start_of


def test_reset_takes_a_setup_or_an_opening():
    env, later = arena.env(), next(game for game in positions_of(2) if game.turn == 4).copy()
    Path("a.sgf").write_text(sgf_of(finished_game(5)))
    for options, wanted in (
        ({"setup": random_setup(7, 3)}, start_of(3)),
        ({"opening": later}, later),
        ({"setup": "a.sgf"}, start_of(5)),
    ):
        env.reset(options=options)
        assert (env.last()[0]["observation"] == wanted.observation()).all() and env.agent_selection == wanted.to_move
    turns = []
    for seed in range(5):
        env.reset(seed=seed, options={"opening": "balanced"})
        turns.append(env.unwrapped.game.turn)
    assert max(turns) > 1
    for wrong in ({"opening": finished_game(5)}, {"setup": Game(later.tiles)}, {"setup": 1.5}):
        with pytest.raises(arena.ArenaError):
            env.reset(options=wrong)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_forced_actions_can_be_skipped():
    for controls in ("actions", "pick"):
        api_test(arena.env(controls, skip_forced=True), num_cycles=300)
    env, chance = arena.env(skip_forced=True), np.random.default_rng(0)
    env.reset(seed=1)
    for _agent in env.agent_iter():
        observation, _, over, _, _ = env.last()
        assert over or observation["action_mask"].sum() > 1
        env.step(None if over else chance.choice(np.flatnonzero(observation["action_mask"])))
    assert env.unwrapped.game.is_over


def test_an_illegal_action_is_reported_and_changes_nothing():
    env = arena.env()
    env.reset(seed=1)
    before = env.last()[0]
    env.step(0)
    after, *_, info = env.last()
    assert "compass" in info["illegal_action"] and (after["observation"] == before["observation"]).all()
    env.step(before["action_mask"].argmax())
    assert env.infos["plague"] == {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "opponent", ["random", "alphabeta-1", "starter@2", reference_module()], ids=lambda x: str(x)[:11]
)
def test_the_single_agent_environment(opponent):
    env = arena.gym_env(opponent, sims=2)
    check_env(env)
    rewards, sides = [], set()
    for seed in range(6):
        observation, info = env.reset(seed=seed)
        over = False
        while not over:
            assert (env.action_masks() == observation["action_mask"]).all() and env.action_masks().sum() > 1
            observation, reward, over, _, info = env.step(observation["action_mask"].argmax())
        rewards.append(reward)
        sides.add(info["side"])
    assert set(rewards) <= {-1, 0, 1} and len(sides) == 2 and (opponent != "alphabeta-1" or rewards == [-1] * 6)
