"""A monotonic clock that does not count the time for which this process is suspended."""

import time

MAX_TICK_SECONDS = 0.25


class RunningClock:
    """A clock for time-outs that ignores long pauses of this process. It must be read several times a second.

    A gap of more than `MAX_TICK_SECONDS` between readings means that this process was suspended or blocked, for example
    by Ctrl-Z or a locked database. Other processes should not time out because of that, so the gap counts as only
    `MAX_TICK_SECONDS`.
    """

    def __init__(self) -> None:
        self._seconds, self._read_at = 0.0, time.monotonic()

    def now(self) -> float:
        """Return the seconds since the clock was created, excluding long pauses."""
        previous, self._read_at = self._read_at, time.monotonic()
        self._seconds += min(self._read_at - previous, MAX_TICK_SECONDS)
        return self._seconds
