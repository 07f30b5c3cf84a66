"""Telling the user how far a run of a tournament is, over all its rounds."""

import math
from collections.abc import Callable

from arena.base.events import Emit, Notice, ProgressReporter
from arena.base.text import duration
from arena.execution.time_left import TimeLeft
from arena.scheduler.events import Standing
from referee.support.clock import RunningClock

_ESTIMATE_SECONDS = 1.0
_STANDING_SECONDS, _MAX_STANDING_SECONDS, _STANDING_SHARE = 2.0, 60.0, 0.03
"""The standing is worked out at intervals in this range, so that it takes about this share of the time."""
_FORECAST_SECONDS, _FORECAST_TOLERANCE = 8.0, 0.15
"""How long the run will take is said once two estimates, this far apart, agree to within this share."""
_FORECAST_SAMPLE = 0.01
"""A pace is believed once it has been watched for this share of the time that it implies."""
_WORTH_SAYING_SECONDS = 30.0


class TournamentProgress:
    """Emits a run's `Progress` and its `Standing`, and says once how long it will take.

    Work is counted in the cost model's seconds, as `TimeLeft` explains.

    Attributes:
        standing: Gives the lines to show under the bar.
        status: Gives the words to show beside it.
    """

    def __init__(self, reporter: ProgressReporter, emit: Emit, standing: Callable[[], Standing | None]) -> None:
        self.standing = standing
        self.status: Callable[[], str] = lambda: ""
        self._reporter, self._emit, self._clock = reporter, emit, RunningClock()
        self._began = self._estimated_at = self._clock.now()
        self._next_standing = self._began + _STANDING_SECONDS
        self._time_left = TimeLeft(self._began, 0.0)
        self._total: int | None = None
        self._work_later = 0.0
        self._seconds_left: float | None = None
        self._next_forecast = self._began + _FORECAST_SECONDS
        self._expected_end = math.inf

    def begin_round(self, total: int | None, work_now: float, work_later: float) -> None:
        """Take on another round's work.

        `total` is the games that the whole run is now expected to have, or None if it ends on a verdict.
        """
        self._time_left.add_work(work_now + work_later - self._work_later)
        self._total, self._work_later = total, work_later

    def update(self, played: int, work_left: Callable[[], float]) -> None:
        """Report the progress, and the standing if that is due. `work_left` is for the present round."""
        now = self._clock.now()
        if self._total is not None and now - self._estimated_at > _ESTIMATE_SECONDS:
            self._estimated_at = now
            self._seconds_left = self._time_left.estimate(now, work_left() + self._work_later)
            self._forecast(now)
        self._reporter.report(played, self._total, self.status(), self._seconds_left)
        if played and now > self._next_standing:
            if standing := self.standing():
                self._emit(standing)
            pause = min((self._clock.now() - now) / _STANDING_SHARE, _MAX_STANDING_SECONDS)
            self._next_standing = now + max(_STANDING_SECONDS, pause)

    def end_round(self, played: int) -> None:
        self._reporter.report(played, self._total, self.status(), self._seconds_left if self._work_later else None)

    def _forecast(self, now: float) -> None:
        left = self._seconds_left
        if now < self._next_forecast or not left or now - self._began < _FORECAST_SAMPLE * left:
            return
        is_steady = abs(now + left - self._expected_end) < _FORECAST_TOLERANCE * left
        self._expected_end = now + left
        self._next_forecast = math.inf if is_steady else now + _FORECAST_SECONDS
        if is_steady and left > _WORTH_SAYING_SECONDS:
            self._emit(Notice(f"At this pace, that takes about {duration(left)} more."))
