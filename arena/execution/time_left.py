"""Estimating how long a run still needs.

Counting finished games will not do. Early in a league hundreds are half played and none is finished, and games between
networks cost a thousand times those of `random`. So work is counted in the cost model's seconds, open games
count for the part that is played, and only the pace is taken from the clock.
"""

from collections import deque

USUAL_ACTIONS = 180
"""The actions in a game, until this run's own games show otherwise."""
_MIN_SHARE_LEFT = 0.25
_MIN_SECONDS = 2.0


class GameLength:
    """The mean number of actions in this run's games."""

    def __init__(self) -> None:
        self._games = self._actions = 0

    def add(self, actions: int) -> None:
        self._games += 1
        self._actions += actions

    def share_left(self, open_games: int, open_actions: int) -> float:
        """What part of the open games is still to be played, given the actions that they have had between them."""
        if not open_games:
            return 0.0
        # The first games to finish are the short ones, so each open game counts as a usual one.
        mean = (self._actions + open_games * USUAL_ACTIONS) / (self._games + open_games)
        return max(_MIN_SHARE_LEFT, 1 - open_actions / (open_games * mean))


class TimeLeft:
    """Turns the falling amount of work left into seconds.

    The pace is that of the later half of the time since work first fell, which leaves out the loading of networks.
    """

    def __init__(self, now: float, work: float) -> None:
        self._began, self._work = now, work
        self._readings = deque([(now, 0.0)])
        """Times, each with the work that was done by then."""

    def add_work(self, work: float) -> None:
        """Correct the total, for a run in rounds that learns as it goes how much there is. `work` may be negative."""
        self._work += work

    def estimate(self, now: float, work_left: float) -> float | None:
        """The seconds left, or None while there is no pace to go by."""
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
