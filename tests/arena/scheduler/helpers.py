"""What the tests of `rate` and `best` share."""

from arena import GameFinished
from tests.support import query, save_checkpoint


def register(arena, numbers):
    arena("register", *(save_checkpoint(f"run/gen{number}.pt", number) for number in numbers))


def widths(table):
    return {row["name"]: row["high"] - row["elo"] for row in table["players"] if row["name"].startswith("gen")}


def games_stored():
    return query("SELECT count(*) FROM games")[0][0]


def stop_after(count):
    seen = []

    def on_event(event):
        if isinstance(event, GameFinished):
            seen.append(event)
            if len(seen) == count:
                raise KeyboardInterrupt

    return on_event
