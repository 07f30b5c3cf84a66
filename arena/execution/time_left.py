"""Estimating the time that a tournament still needs.

Counting finished games would mislead: early in a league, hundreds are half played and none is finished, and a game
between networks costs a thousand times as much as one of `random`. So work is measured in the cost model's CPU seconds,
an unfinished game counts for the part that has been played, and only the pace is taken from the clock.
"""

from collections import deque

USUAL_ACTIONS = 180
"""The assumed number of actions in a game, until enough games have finished to measure it."""
_MIN_SHARE_LEFT = 0.25
_MIN_SECONDS = 2.0


class GameLength:
    """A running estimate of the mean number of actions in a game."""

    def __init__(self) -> None:
        self._games = self._actions = 0

    def add(self, actions: int) -> None:
        self._games += 1
        self._actions += actions

    def share_left(self, open_games: int, open_actions: int) -> float:
        """Return the fraction of the unfinished games' work that remains, given their number and their total actions so
        far.
        """
        if not open_games:
            return 0.0
        # The first games to finish are the short ones, so each open game counts as a usual one.
        mean = (self._actions + open_games * USUAL_ACTIONS) / (self._games + open_games)
        return max(_MIN_SHARE_LEFT, 1 - open_actions / (open_games * mean))


class TimeLeft:
    """Converts the remaining work into wall-clock seconds.

    The pace is measured over the second half of the time since work began, which excludes the loading of networks.
    """

    def __init__(self, now: float, work: float) -> None:
        self._began, self._work = now, work
        self._readings = deque([(now, 0.0)])
        """Samples of (time, work done by then)."""

    def add_work(self, work: float) -> None:
        """Change the total amount of work, which an adaptive format revises as it plays. `work` may be negative."""
        self._work += work

    def estimate(self, now: float, work_left: float) -> float | None:
        """Return the seconds left, or None if the pace cannot be measured yet."""
        done = self._work - work_left
        if done < 1e-6 * self._work:
            self._began = now
        self._readings.append((now, done))
        while len(self._readings) > 1 and self._readings[1][0] <= (self._began + now) / 2:
            self._readings.popleft()
        then, done_then = self._readings[0]
        if now - self._began < _MIN_SECONDS or done <= done_then:
            return None
        return (now - then) * work_left / (done - done_then)
