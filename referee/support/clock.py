"""Time that passes only while this process runs."""

import time

MAX_TICK_SECONDS = 0.25


class RunningClock:
    """A clock for time-outs, to be read several times a second.

    A longer gap between two readings means that this process was suspended or held up, as by Ctrl-Z or a locked
    database. Nobody else is to blame for that time, so the gap counts as one short tick.
    """

    def __init__(self) -> None:
        self._seconds, self._read_at = 0.0, time.monotonic()

    def now(self) -> float:
        """Seconds since the clock was made."""
        previous, self._read_at = self._read_at, time.monotonic()
        self._seconds += min(self._read_at - previous, MAX_TICK_SECONDS)
        return self._seconds
