"""Pathogen as a Gymnasium environment: one agent plays against a built-in player or a network."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any, cast

import players
from arena.api import Library
from arena.base import defaults
from arena.entrants import roster
from arena.envs.pettingzoo_env import PathogenEnv
from players.agents.base import Agent
from players.agents.search_agent import build_search_agent
from players.inference.service import CPU_SERVICE
from players.search.settings import network_settings
from records.db.database import open_store
from referee import ArenaError, Side
from referee.server.protocol import Turn

import gymnasium  # isort: skip - imported after `pettingzoo_env`, whose ImportError names the extra to install.

_MAX_STARTS = 100
"""How many games `reset` tries before it gives up on finding one in which the agent gets to choose an action."""


class SingleAgentEnv(gymnasium.Env[dict[str, Any], int]):
    """A Gymnasium environment in which the caller plays one side against a fixed opponent. Create it with `gym_env`.

    It wraps `PathogenEnv`, and plays the opponent's turns in this process.

    Attributes:
        side: The side that the caller plays in the current game.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human"], "render_fps": 2}  # noqa: RUF012 - Gymnasium declares it so

    def __init__(
        self, opponent: Agent, side: Side | None, skip_forced: bool, max_presses: int, render_mode: str | None
    ) -> None:
        self._inner = PathogenEnv("actions", max_presses, render_mode, skip_forced)
        self._opponent, self._fixed_side, self.render_mode = opponent, side, render_mode
        self.side, self._seed = side or Side.DOCTOR, 0
        self._inner.agents = []
        self.action_space = self._inner.action_space(self.side)
        self.observation_space = self._inner.observation_space(self.side)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Start a new game, and let the opponent play until the caller has an action to choose.

        Args:
            seed: Seeds the random choice of side, the starting position and the opponent.
            options: May hold a `setup` or an `opening` to start from, as in `PathogenEnv.reset`.

        Returns:
            The first observation (see `gym_env`), and an info dict whose `side` is the caller's side.

        Raises:
            ArenaError: If `options` gives no usable position, or if every attempt ends before the caller has a choice.
        """
        super().reset(seed=seed)
        self.side = self._fixed_side or list(Side)[self.np_random.integers(2)]
        for _ in range(_MAX_STARTS):
            self._seed = int(self.np_random.integers(2**32))
            self._inner.reset(self._seed, options)
            self._let_opponent_play()
            if not self._is_over:
                return self._inner.observe(self.side), {"side": str(self.side)}
        raise ArenaError(f"the game ends before {self.side.title()} can choose an action; start from another position")

    def step(self, action: int) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        """Play one action, followed by the opponent's reply if that action completes the caller's turn.

        Args:
            action: An action from 0 to 60. An illegal action is not played, but counts towards `max_presses`.

        Returns:
            Gymnasium's tuple `(observation, reward, terminated, truncated, info)`. `truncated` is always False. `info`
            has `side`, and may have `illegal_action` (the rule that was broken) and `reason` (why the game ended).

        Raises:
            ArenaError: If no game is in progress, or `action` is outside the action space.
        """
        if not self._inner.agents or self._is_over:
            raise ArenaError("no game is in progress; call `reset` first")
        self._inner.step(action)
        self._let_opponent_play()
        info = {"side": str(self.side)} | self._inner.infos[self.side]
        return self._inner.observe(self.side), float(self._inner.rewards[self.side]), self._is_over, False, info

    def action_masks(self) -> Any:
        """Return the legal-action mask, a bool array of shape [61].

        Libraries for reinforcement learning with action masking look for a method of this name.
        """
        return self._inner.observe(self.side)["action_mask"].astype(bool)

    def render(self) -> Any:
        """Draw the position as text. Return the text in `ansi` mode, and print it in `human` mode."""
        return self._inner.render()

    @property
    def _is_over(self) -> bool:
        return bool(self._inner.terminations[self.side])

    def _let_opponent_play(self) -> None:
        while not self._is_over and self._inner.agent_selection != self.side:
            game = self._inner.game
            self._opponent.take([Turn(0, self.side.other, game.tiles, game.history, game.ply, self._seed, None)])
            # No referee is passed: only the built-ins `query` and `trial` need one, and `_agent_for` replaces those.
            while not (moves := self._opponent.work(cast(Any, None))):
                pass
            for ply, action in enumerate(moves[0].actions, game.ply):
                if self._inner.game.ply == ply:  # Otherwise the action was forced, and has been played already.
                    self._inner.step(action)


def gym_env(
    opponent: object = "random",
    *,
    side: str | None = None,
    sims: int = defaults.SIMS,
    skip_forced: bool = True,
    max_presses: int = 200,
    render_mode: str | None = None,
    db: str | os.PathLike[str] | None = None,
    trust: bool = False,
) -> SingleAgentEnv:
    """Create a Gymnasium environment in which the caller plays one side against a fixed opponent.

    The opponent's turns are played inside `reset` and `step`. The action space is `Discrete(61)`. An observation is a
    dict with `observation` (uint8, shape [809]) and `action_mask` (int8, shape [61]). The reward is +1 for a win, -1
    for a loss and 0 otherwise.

    Args:
        opponent: The name of a built-in or of a registered network; or a checkpoint's path, a torch module or a
            `Network`.
        side: The caller's side, `doctor` or `plague`. If None, a side is drawn at random for each game.
        sims: Search simulations for an opponent that is given as a checkpoint, a module or a `Network`. A named entrant
            uses its own search settings.
        skip_forced: Whether to play an action automatically when it is the only legal one.
        max_presses: The most `step` calls that the caller may use for one turn. An unfinished turn then loses the game.
        render_mode: `ansi`, `human` or None.
        db: The database in which to look up the opponent's name. If None, the default database is used.
        trust: Allow an opponent whose file can execute code. This is not needed if you registered that opponent
            yourself or have trusted it before.

    Returns:
        The environment. Call its `reset` before the first `step`.

    Raises:
        ArenaError: If an argument is invalid, or the opponent is unknown, untrusted, or not a built-in or a network.
    """
    if side not in (None, *Side):
        raise ArenaError(f"side must be 'doctor', 'plague' or None, not {side!r}")
    agent = _agent_for(opponent, sims, Library(db).path, trust)
    return SingleAgentEnv(agent, Side(side) if side else None, skip_forced, max_presses, render_mode)


def _agent_for(opponent: Any, sims: int, database: Path, trust: bool) -> Agent:
    """Build the opponent's agent from an entrant's name, a checkpoint's path, a torch module or a `Network`."""
    if isinstance(opponent, str) and not Path(opponent).is_file():
        with open_store(database, trust=trust) if database.exists() else nullcontext() as store:
            spec = roster.resolve(store, opponent).agent
        if spec is None:
            raise ArenaError(f"{opponent!r} is an external program; the opponent must be a built-in or a network")
        return spec.without_referee().build(1, CPU_SERVICE)
    network = opponent if isinstance(opponent, players.Network) else players.load_network(opponent, trust=trust)
    return build_search_agent(network_settings(sims), network, 1)
