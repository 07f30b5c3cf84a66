"""The terminal game, driven by its keys, and the same keys as a PettingZoo environment."""

import asyncio
import random
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from pettingzoo.test import api_test, seed_test

import arena as package
from arena.human.controls import Cursor, Key, MoveEditor
from arena.human.previews import routes_by_choice
from arena.terminal.game_app import GameApp
from arena.terminal.replay import ReplayApp
from records import Record, read_sgf, write_sgf
from referee import Game, Reason, Side
from referee.types import Outcome, coordinates, letters
from tests.support import PATIENCE, finished_game, positions_of, query, sgf_of, start_of

pytestmark = pytest.mark.slow


def screen(app):
    lines = [strip.text for strip in app.screen._compositor.render_strips()]
    assert len(lines) == 24 and max(map(len, lines)) <= 80
    return "\n".join(lines)


def panel(app):
    return " ".join(" ".join(line[47:] for line in screen(app).splitlines()[7:22]).split())


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.01)


def keys_to(app, action):
    if app.mode == "pick":
        legal = app.controller.editor.game.legal_actions()
        return ["right"] * ((legal.index(action) - legal.index(app.controller.selection)) % len(legal))
    (x, y), (to_x, to_y) = coordinates(app.controller.selection), coordinates(action)
    across, down = ["l"] * (to_x - x) + ["a"] * (x - to_x), ["down"] * (to_y - y) + ["k"] * (y - to_y)
    return down + across if action >= 36 and abs(y) == 2 else across + down  # The compass has no corners.


def sit(script, opponent="mcts-200", mode="pick", side=Side.DOCTOR, loaded=None):
    async def drive(app):
        async with app.run_test(size=(80, 24)) as pilot:
            await until(lambda: app.controller)
            await script(app, pilot)

    if loaded:
        Path("loaded.sgf").write_text(write_sgf(loaded))
    library = package.Arena()
    with library.play(opponent, side=side, name="玩家[b]", load=loaded and "loaded.sgf", seed=1) as game:
        asyncio.run(drive(GameApp(game, mode)))
    return library.show(game.id)


@pytest.mark.parametrize(("mode", "side"), [("cursor", Side.PLAGUE), ("pick", Side.DOCTOR)])
def test_a_whole_game(arena, mode, side):
    async def script(app, pilot):
        chance = random.Random(0)
        while not app.outcome:
            action = chance.choice(app.controller.editor.game.legal_actions())
            await pilot.press(*keys_to(app, action))
            assert app.controller.selection == action
            await pilot.press("enter")
            await until(lambda: app.controller or app.outcome)
        await pilot.pause()
        assert "Game over" in screen(app) and "玩家[b]" in screen(app)

    record = sit(script, mode=mode, side=side)
    assert record.game().is_over and getattr(record, side).name == "玩家[b]"
    assert "--include people" in arena("elo", status=1).error


def test_refusals_cancelling_hints_rules_and_saving():
    loaded = Record.of(start_of(3))

    async def script(app, pilot):
        own_place = start_of(3).history[-1]
        await pilot.press(*keys_to(app, own_place), "enter")
        assert "must move to a new place" in panel(app)
        await pilot.press("m", "enter")
        assert app.mode == "pick" and app.controller.editor.actions
        await pilot.press("escape")
        assert not app.controller.editor.actions
        await pilot.press("t")
        await until(lambda: "Your chance to win" in panel(app))
        await pilot.press("question_mark")
        assert "Press any key" in screen(app)
        await pilot.press("x")
        while app.controller and app.game.turn == 1:
            await pilot.press("enter")
        await until(lambda: app.controller)
        await pilot.pause()
        assert "Your move, Doctor" in panel(app), "the second person"
        await pilot.press("q")

    record = sit(script, "human", "cursor", Side.PLAGUE, loaded)
    assert (record.outcome, record.game().turn, record.doctor.name) == (None, 2, "friend")
    assert query("SELECT * FROM results") == []


def test_previews_typing_clicking_taking_back_and_a_rematch():
    async def script(app, pilot):
        start = app.controller.editor.game
        place = start.legal_actions()[-1]
        x, y = coordinates(place)
        await pilot.hover("#panel", (3 * x + 9, y + 3))
        (route, *_) = routes_by_choice(start)[place]
        assert f"Allows {'-'.join(map(letters, route))}" in panel(app) and "»" in screen(app).split("Underworld")[0]
        await pilot.press(":", "z", "z")
        assert "There is no zz" in panel(app)
        await pilot.press(":", *letters(place))
        assert app.controller.editor.actions[0] == place
        while app.controller and app.game.turn == 1:
            x, y = coordinates(app.controller.editor.game.legal_actions()[-1])
            await pilot.click("#board", (7 * x + 5, 3 * y + 2))
        await until(lambda: app.controller)
        await pilot.press("z")
        await until(lambda: app.controller)
        assert app.game.history == start_of().history
        while not app.outcome:
            await pilot.press("enter")
            await until(lambda: app.controller or app.outcome)
        await pilot.press("r")
        assert app.wants_rematch

    assert sit(script, side=Side.PLAGUE, loaded=Record.of(start_of())).game().is_over


@pytest.mark.fresh_processes
def test_the_game_goes_on_from_where_it_stood_after_a_crash():
    async def script(app, pilot):
        while app.controller and app.game.turn < 2:
            await pilot.press("enter")
        await until(lambda: app.controller)
        history, controller = app.game.history, app.controller
        next(child for child in psutil.Process().children() if "referee.server.process" in child.cmdline()).kill()
        await until(lambda: app.controller is not controller)
        assert app.game.history == history

    assert sit(script, "random", side=Side.PLAGUE, loaded=Record.of(start_of())).game().turn == 3


def test_a_held_key_neither_resigns_nor_takes_back_twice():
    async def script(app, pilot):
        while app.game.turn < 7:
            await pilot.press("enter")
            await until(lambda: app.controller)
        for keys, turn in (("zzz", 5), ("y", 3)):
            for key in keys:
                await pilot.press(key)
                await until(lambda: app.controller)
            assert app.game.turn == turn
        await pilot.press("x", "m", "y", "x", "x")
        assert "Press y to resign" in panel(app) and app.controller
        await pilot.press("y")
        await until(lambda: app.outcome)

    assert sit(script, "random", side=Side.PLAGUE, loaded=Record.of(start_of())).outcome.reason == "resignation"


def test_forced_actions_play_themselves_but_never_end_a_turn():
    for game in positions_of(0):
        if not game.is_over:
            editor = MoveEditor(game, autoplay=True)
            legal = editor.game.legal_actions()
            assert not editor.is_complete
            assert len(legal) > 1 or editor.game.after_move(bytes(legal)).move_ends_since(game.turn)


def test_the_cursor_stays_on_the_board_and_the_compass():
    chance = random.Random(0)
    for game, spots in ((Game(start_of().tiles), 36), (start_of(), 21)):
        cursor, seen = Cursor(MoveEditor(game)), set()
        for _ in range(3000):
            cursor.press(chance.choice([Key.UP, Key.DOWN, Key.LEFT, Key.RIGHT]))
            seen.add(cursor.selection)
        assert len(seen) == spots


def test_stepping_through_a_record():
    game = finished_game(0)

    async def drive():
        app = ReplayApp(read_sgf(sgf_of(game))[0])
        async with app.run_test(size=(80, 24)) as pilot:
            await pilot.press("left")
            assert app.ply == game.ply - game.turn_lengths[-1]
            await pilot.press("home", "right", "down")
            assert app.ply == 10 and "Turn 1: Plague to move" in panel(app)

    asyncio.run(drive())


def test_the_replay_says_who_forfeited():
    async def drive():
        app = ReplayApp(read_sgf(sgf_of(start_of(), "ann", "bob", outcome=Outcome(Reason.TIME, Side.DOCTOR)))[0])
        async with app.run_test(size=(80, 24)) as pilot:
            await pilot.pause()
            assert "bob (Plague) lost on time in turn 1." in panel(app)

    asyncio.run(drive())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("controls", ["actions", "cursor", "pick"])
def test_pettingzoos_own_tests(controls):
    api_test(package.env(controls), num_cycles=600)
    seed_test(lambda: package.env(controls))
    env = package.env(controls, max_presses=10**6, render_mode="ansi")
    env.reset(seed=1)
    chance, rewards = np.random.default_rng(0), {}
    for agent in env.agent_iter():
        observation, rewards[agent], over, _, info = env.last()
        choices = np.flatnonzero(observation["action_mask"][: None if controls == "actions" else -1])
        env.step(None if over else chance.choice(choices))
    assert (
        sorted(rewards.values()) == [-1, 1] and info["reason"] in ("connection", "colonies") and "DOC" in env.render()
    )


def test_the_selection_is_observed_and_presses_are_capped():
    env = package.env("pick", max_presses=5)
    env.reset(seed=1)
    selections = []
    for _ in range(5):
        selections += np.flatnonzero(env.last()[0]["observation"][809:870]).tolist()
        env.step(1)
    assert len(selections) == 5 and selections[0] != selections[1]
    assert env.rewards == {"plague": -1, "doctor": 1} and all(env.terminations.values())
