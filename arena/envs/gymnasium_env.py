"""Pathogen as a Gymnasium environment: one agent plays against a built-in or a network."""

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
from players.search.settings import network_settings
from records.db.database import open_store
from referee import ArenaError, Side
from referee.server.protocol import Turn

import gymnasium  # isort: skip - `pettingzoo_env` says first which extra it comes with.

_MAX_STARTS = 100


class SingleAgentEnv(gymnasium.Env[dict[str, Any], int]):
    """The PettingZoo environment, with one side's turns played by an agent in this process."""

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human"], "render_fps": 2}  # noqa: RUF012 - as Gymnasium has it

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
        """Start a new game. `options` are as for `arena.env`."""
        super().reset(seed=seed)
        self.side = self._fixed_side or list(Side)[self.np_random.integers(2)]
        for _ in range(_MAX_STARTS):
            self._seed = int(self.np_random.integers(2**32))
            self._inner.reset(self._seed, options)
            self._let_opponent_play()
            if not self._is_over:
                return self._inner.observe(self.side), {"side": str(self.side)}
        raise ArenaError(f"from that position the game ends before {self.side.title()} has a choice; give another")

    def step(self, action: int) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        if not self._inner.agents or self._is_over:
            raise ArenaError("no game is going on; call `reset`")
        self._inner.step(action)
        self._let_opponent_play()
        info = {"side": str(self.side)} | self._inner.infos[self.side]
        return self._inner.observe(self.side), float(self._inner.rewards[self.side]), self._is_over, False, info

    def action_masks(self) -> Any:
        """The legal actions as 61 flags, under the name that masking learners look for."""
        return self._inner.observe(self.side)["action_mask"].astype(bool)

    def render(self) -> Any:
        return self._inner.render()

    @property
    def _is_over(self) -> bool:
        return bool(self._inner.terminations[self.side])

    def _let_opponent_play(self) -> None:
        while not self._is_over and self._inner.agent_selection != self.side:
            game = self._inner.game
            self._opponent.take([Turn(0, self.side.other, game.tiles, game.history, game.ply, self._seed, None)])
            while not (moves := self._opponent.work(cast(Any, None))):  # Only `query` and `trial` need the referee.
                pass
            for ply, action in enumerate(moves[0].actions, game.ply):
                if self._inner.game.ply == ply:  # Otherwise it was forced, and has played itself.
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
    """A Gymnasium environment in which the caller plays one side.

    `opponent` is an entrant's name, or else a checkpoint, a module or a `Network` with `sims` simulations. One
    that can run code needs `trust`, unless you registered it or have trusted it before.

    Without `side`, each game draws one. The opponent's turns are part of `reset` and `step`.
    """
    if side not in (None, *Side):
        raise ArenaError(f"side is 'doctor', 'plague' or None, not {side!r}")
    agent = _agent_for(opponent, sims, Library(db).path, trust)
    return SingleAgentEnv(agent, Side(side) if side else None, skip_forced, max_presses, render_mode)


def _agent_for(opponent: Any, sims: int, database: Path, trust: bool) -> Agent:
    if isinstance(opponent, str) and not Path(opponent).is_file():
        with open_store(database, trust=trust) if database.exists() else nullcontext() as store:
            spec = roster.resolve(store, opponent).agent
        if spec is None:
            raise ArenaError(f"{opponent!r} is another program; the opponent must be a built-in or a network")
        return spec.without_referee().build(1, "cpu")
    network = opponent if isinstance(opponent, players.Network) else players.load_network(opponent, trust=trust)
    return build_search_agent(network_settings(sims), network, 1)
