"""The one driver that generates games: for `train`, for `selfplay`, and for `expert`'s network."""

import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from typing import Generic, TypeAlias, TypeVar

G = TypeVar("G")
"""A finished game, in whichever form its user wants."""

Actor: TypeAlias = Generator[list[G], None, None]
"""One thread's play. Each step does a bounded amount of work, and gives the games that it finished."""

_REPORT_SECONDS = 0.1


class Threads:
    """Numbered threads that outlive a `Driver`, and end when this object is freed.

    cuDNN caches its plans for each thread, so work that returns to the same thread does not have to make them again.
    """

    def __init__(self) -> None:
        self._executors: defaultdict[int, ThreadPoolExecutor] = defaultdict(partial(ThreadPoolExecutor, 1))

    def submit(self, number: int, work: Callable[[], None]) -> Future[None]:
        return self._executors[number].submit(work)


class Driver(Generic[G]):
    """Runs actors, each on a thread of its own, and gathers their games.

    The searches and torch run without the GIL, so threads keep the cores busy, and no weights need to travel.
    """

    def __init__(self, threads: Threads | None = None) -> None:
        self._threads = threads
        self.games = 0
        """How many games have been finished. An actor sees its own counted as soon as it resumes."""
        self._finished = queue.SimpleQueue[G]()
        self._stop, self._counting = threading.Event(), threading.Lock()

    def is_stopped(self) -> bool:
        """Whether the actors should give up. They are stopped between steps, so only a long step needs to ask."""
        return self._stop.is_set()

    def run(self, actors: Sequence[Actor[G]]) -> Generator[list[G], None, None]:
        """Yield the newly finished games several times a second, until every actor has ended.

        The calling thread stays free to show progress and to hear Ctrl-C. Closing the generator stops all the actors,
        and so does an error in any of them.
        """
        threads, running = self._threads or Threads(), set[Future[None]]()
        try:
            for number, actor in enumerate(actors):
                running.add(threads.submit(number, partial(self._work, actor)))
            while running:
                ended, running = wait(running, _REPORT_SECONDS, FIRST_EXCEPTION)
                yield [self._finished.get() for _ in range(self._finished.qsize())]
                for future in ended:
                    future.result()
        finally:
            self._stop.set()
            wait(running)

    def _work(self, actor: Actor[G]) -> None:
        with closing(actor):
            for games in actor:
                with self._counting:
                    self.games += len(games)
                for game in games:
                    self._finished.put(game)
                if self.is_stopped():
                    return


def one_at_a_time(play: Callable[[int], G | None], numbers: Iterable[int]) -> Actor[tuple[int, G]]:
    """An actor that plays a whole game in each step, and gives it with its number. `play` gives None if stopped."""
    for number in numbers:
        if (game := play(number)) is not None:
            yield [(number, game)]
