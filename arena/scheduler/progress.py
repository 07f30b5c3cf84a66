"""Reporting a tournament's progress and its remaining time."""

import math
import time
from collections.abc import Callable

from arena.base.events import Emit, ProgressReporter
from arena.base.text import duration
from arena.execution.time_left import TimeLeft
from arena.scheduler.events import PaceMeasured, Standing
from records.db.tournaments import CallProgress
from referee.support.clock import RunningClock

_ESTIMATE_SECONDS = _PUBLISH_SECONDS = 1.0
_STANDING_SECONDS, _MAX_STANDING_SECONDS, _STANDING_SHARE = 2.0, 60.0, 0.03
"""The range of intervals at which the standing is refitted, and the share of the time that refitting may take."""
_FORECAST_SECONDS, _FORECAST_TOLERANCE = 8.0, 0.15
"""The remaining time is announced once two estimates, this many seconds apart, agree to within this fraction."""
_FORECAST_SAMPLE = 0.01
"""An estimate is trusted only after play has been observed for this fraction of the estimated time."""
_WORTH_SAYING_SECONDS = 30.0


class TournamentProgress:
    """Emits a tournament's `Progress` and `Standing` events, and one notice of how long it will take.

    Work is measured in the cost model's CPU seconds, as `arena.execution.time_left` explains.

    Args:
        reporter: Emits the `Progress` events.
        emit: Emits the other events.
        standing: Returns the lines to show under the bar, or None if there are none yet.
        publish: Stores the progress for other processes. During play it is called at most once a second.
    """

    def __init__(
        self,
        reporter: ProgressReporter,
        emit: Emit,
        standing: Callable[[], Standing | None],
        publish: Callable[[CallProgress], None],
    ) -> None:
        self._publish, self._next_publication = publish, -math.inf
        self._published: object = None
        self._standing, self._status = standing, ""
        self._reporter, self._emit, self._clock = reporter, emit, RunningClock()
        self._began = self._estimated_at = self._clock.now()
        self._next_standing = self._began + _STANDING_SECONDS
        self._time_left = TimeLeft(self._began, 0.0)
        self._total: int | None = None
        self._work = self._work_later = 0.0
        self._seconds_left: float | None = None
        self._next_forecast = self._began + _FORECAST_SECONDS
        self._expected_end = math.inf

    def replan(self, total: int | None, work_queued: float, work_later: float) -> None:
        """Update the expected totals after the format has planned.

        Args:
            total: The number of games that this call is now expected to play, or None if it stops on a verdict.
            work_queued: The estimated CPU seconds of all the games handed out so far, finished or not.
            work_later: The same for the games that are expected to follow.
        """
        self._time_left.add_work(work_queued + work_later - self._work)
        self._total, self._work, self._work_later = total, work_queued + work_later, work_later

    def update(self, played: int, status: str, work_left: Callable[[], float]) -> None:
        """Report the progress, and the standing if one is due.

        Args:
            played: The games stored so far in this call.
            status: The words to show beside the bar.
            work_left: Returns the estimated CPU seconds that the games handed out so far still need.
        """
        self._status = status
        now = self._clock.now()
        if self._total is not None and now - self._estimated_at > _ESTIMATE_SECONDS:
            self._estimated_at = now
            self._seconds_left = self._time_left.estimate(now, work_left() + self._work_later)
            self._forecast(now)
        self._publish_if_due(now, played)
        self._reporter.report(played, self._total, status, self._seconds_left)
        if played and now > self._next_standing:
            if standing := self._standing():
                self._emit(standing)
            pause = min((self._clock.now() - now) / _STANDING_SHARE, _MAX_STANDING_SECONDS)
            self._next_standing = now + max(_STANDING_SECONDS, pause)

    def publish(self, played: int) -> None:
        """Store the progress at once, given the games stored so far in this call."""
        left = self._seconds_left
        self._publish(CallProgress(played, self._total, self._status, time.time() + left if left else None))

    def finish(self, played: int, status: str) -> None:
        """Report the final count of games, and the format's last status."""
        self._reporter.report(played, self._total, status, None)

    def _publish_if_due(self, now: float, played: int) -> None:
        """Store the progress for other processes, if it has changed and the previous write is old enough.

        A new estimate of the time left does not count as a change, because each write to the database makes any open
        web page refit the ratings.
        """
        news = (played, self._total, self._status, not self._seconds_left)
        if now >= self._next_publication and news != self._published:
            self._published, self._next_publication = news, now + _PUBLISH_SECONDS
            self.publish(played)

    def _forecast(self, now: float) -> None:
        left = self._seconds_left
        if now < self._next_forecast or not left or now - self._began < _FORECAST_SAMPLE * left:
            return
        is_steady = abs(now + left - self._expected_end) < _FORECAST_TOLERANCE * left
        self._expected_end = now + left
        self._next_forecast = math.inf if is_steady else now + _FORECAST_SECONDS
        if is_steady and left > _WORTH_SAYING_SECONDS:
            self._emit(PaceMeasured(f"At this pace, that takes about {duration(left)} more.", seconds_left=left))
