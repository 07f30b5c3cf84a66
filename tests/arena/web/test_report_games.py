"""The report spends its size on every entrant, and claims only the games that it holds."""

import json
import re
from itertools import combinations
from pathlib import Path

import pytest

from arena.web import report
from arena.web.report_games import choose_games
from records.db.summaries import PairedGame
from tests.support import finished_game, import_league, import_rows


def written(arena):
    """Write the report, and return its text and its replays."""
    arena("report", "report.html")
    text = Path("report.html").read_text()
    return text, json.loads(re.search('<script id="replays"[^>]*>(.*?)</script>', text, re.S)[1])


def test_the_first_games_chosen_cover_everyone():
    names = [f"gen{number}" for number in range(60)]
    games = [PairedGame(number, frozenset(pair), 1) for number, pair in enumerate(combinations(names, 2))]
    chosen = list(choose_games(games, set(names), set(names[:32])))
    assert {name for game in chosen[:30] for name in game.players} == set(names)
    assert {game for game in games if game.players <= set(names[:32])} <= set(chosen)


def test_a_gauntlet_against_the_weakest_has_games_of_everyone(arena):
    names = [f"gen{number}" for number in range(40)]
    import_rows(arena, [(name, "weak", 2, 1) for name in names])
    assert {name for replay in written(arena)[1] for name in replay["names"]} == {*names, "weak"}


@pytest.mark.parametrize("limit", [110_000, 200_000])
def test_a_full_report_links_and_claims_only_what_it_holds(arena, monkeypatch, limit):
    monkeypatch.setattr(report, "MAX_BYTES", limit)
    import_league(arena, [f"<{number}&>" for number in range(12)], lambda number: finished_game(number % 20))
    text, replays = written(arena)
    held = {".".join(order) for replay in replays for order in (replay["players"], replay["players"][::-1])}
    assert len(text.encode()) <= limit
    assert 0 < len(held) < 12 * 11
    assert set(re.findall('<a class="heat." href="#pair=([^"]+)"', text)) == held
    count = len({name for replay in replays for name in replay["names"]})
    assert f"at least one for {'every entrant' if count == 12 else f'{count} of the 12 entrants'}" in text
