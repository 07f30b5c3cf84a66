"""Pathogen as a PettingZoo AEC environment, with the 61 actions or with the terminal game's keys."""

from contextlib import suppress
from typing import Any, ClassVar

import numpy as np

from arena.human.controls import CONTROLLERS, Key, MoveEditor
from arena.terminal.board import picture
from referee import ArenaError, Game, IllegalAction, Side, random_setup
from referee.types import ACTIONS, OBSERVATION_SIZE

try:
    from gymnasium import spaces
    from pettingzoo import AECEnv
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper
except ImportError:
    raise ImportError("the environment needs the `pettingzoo` extra: pip install pettingzoo") from None

_PRESS_STEPS = 5


class PathogenEnv(AECEnv):  # type: ignore[misc]
    """The environment itself. `env` gives one inside PettingZoo's usual wrapper."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "pathogen_v0",
        "render_modes": ["ansi", "human"],
        "is_parallelizable": False,
    }

    def __init__(self, controls: str, max_presses: int, render_mode: str | None) -> None:
        super().__init__()
        if controls not in ("actions", *CONTROLLERS):
            raise ArenaError(f"controls are 'actions', 'cursor' or 'pick', not {controls!r}")
        if max_presses < 1 or render_mode not in (None, *self.metadata["render_modes"]):
            raise ArenaError("max_presses is at least 1, and render_mode is None, 'ansi' or 'human'")
        self.possible_agents = [str(Side.PLAGUE), str(Side.DOCTOR)]
        self.render_mode = render_mode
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
        if seed is not None:
            self._random = np.random.default_rng(seed)
        setup = random_setup(int(self._random.integers(2**62)))
        self.agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False))
        self.infos: dict[str, dict[str, str]] = {agent: {} for agent in self.agents}
        self._begin_turn(Game(setup.tiles, setup.history))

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
        editor = self._editor
        with suppress(IllegalAction):  # It only costs a press.
            if self._controller is None:
                editor.play(int(action))
            else:
                self._controller.press(self._controller.keys[action])
        if outcome := editor.game.outcome:
            self._end(outcome.winner, outcome.reason)
        elif editor.is_complete:
            self._begin_turn(editor.game)
        elif self._presses >= self._max_presses:
            self._end(Side(agent).other, "presses")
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

    def _begin_turn(self, game: Game) -> None:
        self._editor = MoveEditor(game)
        self._controller = self._kind(self._editor) if self._kind else None
        self.agent_selection, self._presses = str(game.to_move), 0

    def _end(self, winner: Side | None, reason: str) -> None:
        for agent in self.agents:
            self.rewards[agent] = 0 if winner is None else 1 if agent == winner else -1
            self.terminations[agent], self.infos[agent] = True, {"reason": str(reason)}
        self._accumulate_rewards()


def env(controls: str = "actions", *, max_presses: int = 200, render_mode: str | None = None) -> Any:
    """`controls` is `actions`, `cursor` or `pick`. A side that has not finished its turn in `max_presses` loses."""
    return OrderEnforcingWrapper(PathogenEnv(controls, max_presses, render_mode))
