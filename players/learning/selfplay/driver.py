"""The multi-threaded driver that generates games for `train`, for `selfplay`, and for training `expert`'s network.

Each thread runs one *actor*: a generator that does a little work at each step, and yields the games that finished.
"""

import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from typing import Generic, TypeAlias, TypeVar

G = TypeVar("G")
"""The type of a finished game, as the caller chooses to represent it."""

Actor: TypeAlias = Generator[list[G], None, None]
"""A generator that plays games on one thread. Each step does a bounded amount of work and yields the finished games."""

_REPORT_SECONDS = 0.1


class Threads:
    """A set of numbered threads that several `Driver`s can reuse. The threads end when this object is freed.

    cuDNN caches its execution plans per thread, so reusing a thread avoids rebuilding them.
    """

    def __init__(self) -> None:
        self._executors: defaultdict[int, ThreadPoolExecutor] = defaultdict(partial(ThreadPoolExecutor, 1))

    def submit(self, number: int, work: Callable[[], None]) -> Future[None]:
        return self._executors[number].submit(work)


class Driver(Generic[G]):
    """Runs each actor (a generator that plays games) on its own thread, and collects the finished games.

    The searches and torch release the GIL, so threads can use all cores without copying weights between processes.
    """

    def __init__(self, threads: Threads | None = None) -> None:
        self._threads = threads
        self.games = 0
        """The number of finished games. The games that an actor yields are counted before that actor resumes."""
        self._finished = queue.SimpleQueue[G]()
        self._stop, self._counting = threading.Event(), threading.Lock()

    def is_stopped(self) -> bool:
        """Return whether the actors should stop. The driver checks between steps, so only a long step needs to call
        this.
        """
        return self._stop.is_set()

    def run(self, actors: Sequence[Actor[G]]) -> Generator[list[G], None, None]:
        """Yield the newly finished games several times a second, until every actor has ended.

        The calling thread stays free to show progress and to handle Ctrl-C. Closing the generator stops all the actors,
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
    """Return an actor (a generator for `Driver`) that plays one whole game per step, and yields it as `(number, game)`.

    Args:
        play: Plays the game with the given number. Returns None if it was stopped early.
        numbers: The numbers of the games to play.
    """
    for number in numbers:
        if (game := play(number)) is not None:
            yield [(number, game)]
