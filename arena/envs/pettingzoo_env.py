"""Pathogen as a PettingZoo AEC environment, with the 61 actions or with the terminal game's keys."""

import numbers
import os
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from arena.api import Library
from arena.human.controls import CONTROLLERS, Key, MoveEditor
from arena.terminal.board import picture
from players.learning.selfplay.openings import starting_position
from records import read_sgf
from records.openings import books, starts
from referee import ArenaError, Game, IllegalAction, Side, random_setup
from referee.types import ACTIONS, OBSERVATION_SIZE, SETUP_ACTIONS

try:
    from gymnasium import spaces
    from pettingzoo import AECEnv
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper
except ImportError:
    raise ImportError("the environment needs the `pettingzoo` extra: pip install pettingzoo") from None

_PRESS_STEPS = 5
"""The observation gives the presses left on a scale from 0 to this."""


class PathogenEnv(AECEnv):  # type: ignore[misc]
    """The environment itself. `env` gives one inside PettingZoo's usual wrapper."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "pathogen_v0",
        "render_modes": ["ansi", "human"],
        "is_parallelizable": False,
    }

    def __init__(self, controls: str, max_presses: int, render_mode: str | None, skip_forced: bool = False) -> None:
        super().__init__()
        if controls not in ("actions", *CONTROLLERS):
            raise ArenaError(f"controls are 'actions', 'cursor' or 'pick', not {controls!r}")
        if max_presses < 1 or render_mode not in (None, *self.metadata["render_modes"]):
            raise ArenaError("max_presses is at least 1, and render_mode is None, 'ansi' or 'human'")
        self.possible_agents = [str(Side.PLAGUE), str(Side.DOCTOR)]
        self.render_mode, self._skips_forced = render_mode, skip_forced
        self._kind, self._max_presses = CONTROLLERS.get(controls), max_presses
        self._random = np.random.default_rng()
        choices = len(self._kind.keys) if self._kind else ACTIONS
        size = OBSERVATION_SIZE + (ACTIONS + 1 if self._kind else 0)
        self.action_spaces = {agent: spaces.Discrete(choices) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                {
                    "observation": spaces.Box(0, 5, (size,), np.uint8),
                    "action_mask": spaces.Box(0, 1, (choices,), np.int8),
                }
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a new game. `options` may give a `setup` or an `opening` to start from: see `starting_game`."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        game = starting_game(options or {}, int(self._random.integers(2**62)))
        self.agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False))
        self.infos: dict[str, dict[str, str]] = {agent: {} for agent in self.agents}
        self._begin_turn(game)
        self._go_on()

    @property
    def game(self) -> Game:
        """A copy of the position."""
        return self._editor.game.copy()

    def observe(self, agent: str) -> dict[str, Any]:
        observation, legal = self._editor.game.observation(), self._editor.game.legal_actions()
        if self._controller is None:
            mask = np.isin(np.arange(ACTIONS), legal)
        else:
            presses_left = -(-_PRESS_STEPS * (self._max_presses - self._presses) // self._max_presses)
            selection = self._controller.selection
            observation = np.concatenate([observation, np.arange(ACTIONS) == selection, [presses_left]])
            useful = {Key.CONFIRM: selection in legal, Key.CANCEL: self._editor.can_cancel}
            mask = np.array([useful.get(key, True) for key in self._controller.keys])
        is_acting = agent == self.agent_selection and not self.terminations.get(agent, True)
        return {"observation": observation.astype(np.uint8), "action_mask": (mask & is_acting).astype(np.int8)}

    def step(self, action: int | None) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        if action is None or not self.action_spaces[agent].contains(action):
            raise ArenaError(f"{action!r} is not in the action space {self.action_spaces[agent]}")
        self._cumulative_rewards[agent] = 0
        self._presses += 1
        self.infos[agent] = {}
        editor = self._editor
        try:
            if self._controller is None:
                editor.play(int(action))
            else:
                self._controller.press(self._controller.keys[action])
        except IllegalAction as error:  # It only costs a press.
            self.infos[agent] = {"illegal_action": error.rule}
        self._go_on()
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | None:
        game, selection = self._editor.game, self._controller.selection if self._controller else None
        text = picture(game.view(), game.legal_actions(), selection).plain
        if self.render_mode == "human":
            print(text)
        return text if self.render_mode == "ansi" else None

    def close(self) -> None:
        """There is nothing to release."""

    def _go_on(self) -> None:
        """Move on to the next step that somebody must take, or end the game."""
        while (outcome := self._editor.game.outcome) is None:
            if self._editor.is_complete:
                self._begin_turn(self._editor.game)
            if not self._skips_forced or len(legal := self._editor.game.legal_actions()) > 1:
                if self._presses >= self._max_presses:
                    self._end(Side(self.agent_selection).other, "presses")
                return
            self._editor.play_forced(legal[0])
            if self._controller and not self._editor.is_complete:
                self._controller.fit_selection()
        self._end(outcome.winner, outcome.reason)

    def _begin_turn(self, game: Game) -> None:
        self._editor = MoveEditor(game)
        self._controller = self._kind(self._editor) if self._kind else None
        self.agent_selection, self._presses = str(game.to_move), 0

    def _end(self, winner: Side | None, reason: str) -> None:
        for agent in self.agents:
            self.rewards[agent] = 0 if winner is None else 1 if agent == winner else -1
            self.terminations[agent], self.infos[agent] = True, self.infos[agent] | {"reason": str(reason)}
        self._accumulate_rewards()


def env(
    controls: str = "actions", *, max_presses: int = 200, render_mode: str | None = None, skip_forced: bool = False
) -> Any:
    """A PettingZoo environment in which the caller plays both sides.

    `controls` is `actions`, `cursor` or `pick`. A side that has not finished its turn in `max_presses` loses.

    With `skip_forced`, an action that is the only legal one plays itself.
    """
    return OrderEnforcingWrapper(PathogenEnv(controls, max_presses, render_mode, skip_forced))


def starting_game(options: dict[str, Any], seed: int) -> Game:
    """By default a dealt set-up. `setup` or `opening` is a `Game`, a `Record`, a position, or the path of an SGF file.

    Of a finished game, `setup` takes the set-up. `opening` can also be `balanced`, for a fresh even opening, or the
    number of one in the book.
    """
    given = [options[key] for key in ("setup", "opening") if options.get(key) is not None]
    if len(given) > 1:
        raise ArenaError("give a `setup` or an `opening`, not both")
    start = given[0] if given else "dealt"
    if isinstance(start, str) and start in starts.BY_WORD:
        return starting_position(seed, start == "balanced", play_setup=False)
    if isinstance(start, numbers.Integral):
        book = books.read_book(books.NEWEST)
        start = random_setup(int(start)) if options.get("setup") is not None else book[int(start) % len(book)]
    elif isinstance(start, str) and start.lstrip().startswith("(;"):
        start = read_sgf(start)[0]
    elif isinstance(start, str | os.PathLike):
        start = Library().show(Path(start))
    if not (hasattr(start, "tiles") and hasattr(start, "history")):
        raise ArenaError(f"a game cannot start from a {type(start).__name__}; give a Game, a Record or an SGF file")
    game = Game(start.tiles, start.history)
    if game.is_over and options.get("setup") is not None:
        game = Game(game.tiles, game.history[:SETUP_ACTIONS])
    if game.is_over or game.turn == 0:
        raise ArenaError(
            "that game is over" if game.is_over else "that set-up is unfinished, and so has no observation"
        )
    return game
