"""Choosing the games that the offline report embeds."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from typing import Any

from arena.web.replays import replay_of
from arena.web.short_names import ShortNames
from records import read_sgf
from records.db import games, summaries
from records.db.database import Store
from records.db.summaries import GamesAmong, PairedGame

GAMES_EACH = 2
"""The number of games to embed for each entrant, room permitting."""
SAMPLE = 200
"""A report that needs fewer games than this is filled up with the newest of each pairing."""


def choose_games(candidates: Sequence[PairedGame], listed: Set[str], crossed: Set[str]) -> Iterator[PairedGame]:
    """Yield the games to embed, the most needed first, so that the caller can stop when the report is full.

    Every listed entrant gets one game, and then more up to `GAMES_EACH`. Then each pairing in the cross-table gets one.

    Args:
        candidates: The games to choose from, in order of preference.
        listed: The names of the entrants in the report's table.
        crossed: The names of those in its cross-table.
    """
    chosen: set[PairedGame] = set()
    held: Counter[str] = Counter()

    def by_need() -> Iterator[PairedGame]:
        for wanted in range(1, GAMES_EACH + 1):
            for lacking in (2, 1):  # A game that both of its players need saves room.
                for game in candidates:
                    if sum(name in listed and held[name] < wanted for name in game.players) >= lacking:
                        yield game
        yield from (game for game in candidates if game.recency == 1 and game.players <= crossed)
        yield from (game for game in candidates if len(chosen) < SAMPLE)

    for game in by_need():
        if game not in chosen:
            chosen.add(game)
            held.update(game.players)
            yield game


def embedded_games(
    store: Store, which: GamesAmong, listed: Set[str], crossed: Set[str], short: ShortNames, room: int
) -> dict[PairedGame, dict[str, Any]]:
    """Return the replay data of the games that fit in the report, keyed by game and in order of id.

    Args:
        store: The database.
        which: The games to choose from.
        listed, crossed: As for `choose_games`.
        short: Abbreviates the players' names.
        room: The most bytes that the replays may take as JSON in the page.
    """
    replays = {}
    for game in choose_games(summaries.newest_of_each_pairing(store, which, GAMES_EACH, SAMPLE), listed, crossed):
        stored = games.get(store, game.id)
        replay = replay_of(game.id, read_sgf(stored.sgf)[0], short)
        replay |= {
            "identity": f"{stored.identity % 2**64:x}",
            "players": [stored.doctor_identity, stored.plague_identity],
        }
        text = json.dumps(replay, ensure_ascii=False, separators=(",", ":"))
        # Jinja writes each of these characters as a six-byte escape, and a comma follows the replay.
        room -= len(text.encode()) + 5 * sum(map(text.count, "<>&'")) + 1
        if room < 0:
            break
        replays[game] = replay
    return dict(sorted(replays.items(), key=lambda item: item[0].id))
