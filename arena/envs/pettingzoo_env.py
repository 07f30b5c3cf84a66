"""Pathogen as a PettingZoo AEC (turn-based) environment.

An agent either chooses among the game's 61 actions, or presses the keys of the terminal game. In both cases one call of
`step` is called a *press*.
"""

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
"""With key controls, the observation gives the presses left in the turn, rescaled to a range from 0 to this value."""


class PathogenEnv(AECEnv):  # type: ignore[misc]
    """The unwrapped PettingZoo environment. `env` documents the arguments, and adds PettingZoo's usual wrapper."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "pathogen_v0",
        "render_modes": ["ansi", "human"],
        "is_parallelizable": False,
    }

    def __init__(self, controls: str, max_presses: int, render_mode: str | None, skip_forced: bool = False) -> None:
        super().__init__()
        if controls not in ("actions", *CONTROLLERS):
            raise ArenaError(f"controls must be 'actions', 'cursor' or 'pick', not {controls!r}")
        if max_presses < 1 or render_mode not in (None, *self.metadata["render_modes"]):
            raise ArenaError("max_presses must be at least 1, and render_mode must be None, 'ansi' or 'human'")
        self.possible_agents = [str(Side.PLAGUE), str(Side.DOCTOR)]
        self.render_mode, self._skips_forced = render_mode, skip_forced
        self._controller_class, self._max_presses = CONTROLLERS.get(controls), max_presses
        self._random = np.random.default_rng()
        choices = len(self._controller_class.keys) if self._controller_class else ACTIONS
        size = OBSERVATION_SIZE + (ACTIONS + 1 if self._controller_class else 0)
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
        """Start a new game.

        Args:
            seed: Seeds the random starting positions of this game and the following ones.
            options: May hold a `setup` or an `opening` to start from; see `starting_game`.

        Raises:
            ArenaError: If `options` gives no usable starting position.
        """
        if seed is not None:
            self._random = np.random.default_rng(seed)
        game = starting_game(options or {}, int(self._random.integers(2**62)))
        self.agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False))
        self.infos: dict[str, dict[str, str]] = {agent: {} for agent in self.agents}
        self._begin_turn(game)
        self._advance()

    @property
    def game(self) -> Game:
        """A copy of the current game, including the actions of the turn in progress."""
        return self._editor.game.copy()

    def observe(self, agent: str) -> dict[str, Any]:
        """Return an agent's observation of the current position.

        Args:
            agent: `doctor` or `plague`.

        Returns:
            A dict of two arrays. `observation` is uint8 of shape [809]; with key controls its shape is [871], as it
            also holds the selected action (one-hot, 61 values) and the presses left (0 to 5). `action_mask` is int8
            with one flag for each action or key, and is all zeros unless it is this agent's turn.
        """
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
        """Apply one press (an action, or a key with key controls) for the agent to move.

        An illegal choice is not played. It uses up a press, and the agent's info names the rule in `illegal_action`.

        Args:
            action: An action from 0 to 60, or with key controls the index of a key. None once the game has ended.

        Raises:
            ArenaError: If `action` is outside the action space.
        """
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
        except IllegalAction as error:  # An illegal action uses up a press, but does not end the game.
            self.infos[agent] = {"illegal_action": error.rule}
        self._advance()
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | None:
        """Draw the position as text. Return the text in `ansi` mode, and print it in `human` mode."""
        game, selection = self._editor.game, self._controller.selection if self._controller else None
        text = picture(game.view(), game.legal_actions(), selection).plain
        if self.render_mode == "human":
            print(text)
        return text if self.render_mode == "ansi" else None

    def close(self) -> None:
        """Do nothing, since the environment holds no resources."""

    def _advance(self) -> None:
        """Advance to the next decision that an agent must make, or end the game if it is over or out of presses."""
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
        self._controller = self._controller_class(self._editor) if self._controller_class else None
        self.agent_selection, self._presses = str(game.to_move), 0

    def _end(self, winner: Side | None, reason: str) -> None:
        for agent in self.agents:
            self.rewards[agent] = 0 if winner is None else 1 if agent == winner else -1
            self.terminations[agent], self.infos[agent] = True, self.infos[agent] | {"reason": str(reason)}
        self._accumulate_rewards()


def env(
    controls: str = "actions", *, max_presses: int = 200, render_mode: str | None = None, skip_forced: bool = False
) -> Any:
    """Create a PettingZoo AEC (turn-based) environment in which the caller plays both sides.

    The agents are `plague` and `doctor`. An observation is a dict with `observation` (uint8) and `action_mask` (int8).
    The reward is +1 for a win, -1 for a loss and 0 otherwise.

    Args:
        controls: How an agent chooses. With `actions`, it picks one of the game's 61 actions, and the observation has
            shape [809]. With `cursor` (six keys) or `pick` (four keys), it presses keys as in the terminal game, and
            the observation has shape [871].
        max_presses: The most `step` calls that a side may use for one turn. An unfinished turn then loses the game.
        render_mode: `ansi`, `human` or None.
        skip_forced: Whether to play an action automatically when it is the only legal one.

    Returns:
        The environment, inside PettingZoo's `OrderEnforcingWrapper`.

    Raises:
        ArenaError: If `controls`, `max_presses` or `render_mode` is invalid.
    """
    return OrderEnforcingWrapper(PathogenEnv(controls, max_presses, render_mode, skip_forced))


def starting_game(options: dict[str, Any], seed: int) -> Game:
    """Return the starting position that the options of `reset` ask for. The default is a random set-up.

    Args:
        options: At most one of the keys `setup` and `opening`. The value is a `Game`, a `Record`, a position, SGF text
            or the path of an SGF file. If `setup` is a finished game, only its set-up is used. `opening` can also be
            `balanced`, for a newly generated opening with even chances, or an index into the opening book. An integer
            `setup` is the seed of a random set-up.
        seed: The seed for a randomly generated position.

    Raises:
        ArenaError: If both keys are given, the value has another type, the game is over, or its set-up is unfinished.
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
        problem = "that game is over" if game.is_over else "that game's set-up is unfinished"
        raise ArenaError(f"{problem}; start from a position between the end of the set-up and the end of the game")
    return game
