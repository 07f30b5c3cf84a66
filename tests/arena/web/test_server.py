"""The web server's responses, and the requests that it refuses."""

import signal
import socket
from pathlib import Path

import httpx
import pytest
from starlette.testclient import TestClient

from arena import Arena
from arena.ratings.tables.standings import Scope
from arena.web import cache, league_pages, server
from arena.web.rendering import address
from arena.web.server import make_app
from records.db import runs, tournaments
from records.db.database import open_store
from tests.support import HOSTILE, import_league, import_rows, query, wait_for

PAGES = ["/", "/tournaments", "/games", "/runs"]
TOKEN = "a-token"
OWN = {"Origin": "http://127.0.0.1"}


@pytest.fixture
def client():
    with TestClient(make_app(Path("arena.db").absolute(), "127.0.0.1", TOKEN), "http://127.0.0.1") as client:
        client.get(f"/static/arena.css?token={TOKEN}")
        yield client


def test_the_command_prints_its_address_and_gives_the_json_of_elo(arena, spawn):
    import_league(arena, ["gen0", "gen1", "random"])
    run = spawn("serve", "--port", 0)
    url = wait_for(lambda: run.out).strip()
    assert url.startswith("http://127.0.0.1:")
    assert httpx.get(url.replace("/?", "/api/elo?"), trust_env=False, timeout=60).json() == arena("elo", "--json").json
    run.process.send_signal(signal.SIGTERM)
    run.finish(143)


def test_a_taken_port_is_explained(arena):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is taken" in arena("serve", "--port", taken.getsockname()[1], status=1).error


def test_with_no_database_each_page_says_what_to_do(client):
    for path in PAGES:
        assert (page := client.get(path)).status_code == 200 and "arena " in page.text
    assert "no games" in client.get("/api/elo").json()["error"] and not Path("arena.db").exists()


def test_wrong_ids_and_names_get_a_message_and_no_path(arena, client):
    import_league(arena, ["gen0", "gen1"])
    wrong = {
        "/game/99": "no game 99",
        f"/game/{10**30}.sgf": "no game",
        "/entrant?name=gen2": "Did you mean",
        "/tournament?name=x": "No tournament is named",
        "/games?player=x": "No entrant is named",
        "/runs?run=x": "No training run",
        "/play/x": "no longer open",
        "/puzzle/0": "no puzzle 0",
        "/static/%2e%2e/server.py": "no such page",
        "/arena.db": "no such page",
    }
    for path, words in wrong.items():
        page = client.get(path)
        assert (page.status_code, words in page.text, str(Path.cwd()) in page.text) == (404, True, False), path


def test_games_are_filtered_and_downloaded_and_no_page_has_a_secret(arena, client):
    import_league(arena, [HOSTILE, "gen1", "random"])
    library = Arena()
    secret = library.register(remote=True, name="friend").secret
    library.edit("gen1", note=HOSTILE, tag=HOSTILE)
    for asked, filters in (({"side": "doctor"}, {"doctor": "gen1"}), ({"result": "lost"}, {"lost_by": "gen1"})):
        page = client.get("/games", params={"player": "gen1"} | asked).text
        assert [n for n in range(1, 7) if f'"/game/{n}"' in page] == [game.id for game in library.games(**filters)]
    assert client.get("/game/2.sgf").text == library.games()[1].sgf
    entrants = [address("/entrant", name=name) for name in (HOSTILE, "gen1", "friend")]
    for path in (*PAGES, *entrants, "/tournament?name=imported", "/game/1", "/play", "/puzzles"):
        page = client.get(path)
        assert page.status_code == 200 and secret not in page.text and "<img" not in page.text, path


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("GET", {"Host": "elsewhere.example"}),
        ("GET", {"Host": "127.0.0.1.elsewhere.example"}),
        ("GET", {"Origin": "http://elsewhere.example"}),
        ("POST", {}),
        ("POST", {"Origin": "null"}),
        ("POST", {"Origin": "http://127.0.0.1:1"}),
        ("POST", OWN | {"Content-Type": "text/plain"}),
    ],
)
def test_other_sites_are_refused(client, method, headers):
    wish = {"opponent": "random", "side": "doctor"}
    assert (
        client.request(method, "/api/play" if method == "POST" else "/", headers=headers, json=wish).status_code == 403
    )
    assert not Path("arena.db").exists()


def test_searches_are_bounded_and_no_command_is_run(client):
    Arena().register(command=["true"], name="bot")
    for opponent, words in (
        ("starter@100000", "would think for minutes"),
        ("bot", "an external program"),
        ("x", "No entrant"),
    ):
        assert (
            words
            in client.post("/api/play", json={"opponent": opponent, "side": "doctor"}, headers=OWN).json()["error"]
        )
    assert client.post("/api/puzzle/1/attempt", json={"choices": [99]}, headers=OWN).status_code == 400


def started(client, path, **body):
    """Post a request that opens a game, and return the game's API path and its state once the person is to move."""
    api = "/api" + client.post(path, json=body, headers=OWN).json()["address"]
    return api, on_move(client, api)


def on_move(client, api):
    return wait_for(lambda: (state := client.post(f"{api}/state", json={}, headers=OWN).json()).get("legal") and state)


def test_an_unknown_command_is_not_found(compiled, client):
    api, _ = started(client, "/api/play", opponent="random", side="plague")
    assert client.post(f"{api}/takeback", json={}, headers=OWN).status_code == 404


@pytest.mark.parametrize(
    "start",
    [{"start": "dealt"}, {"start": "balanced"}, {"start": "setup"}, {"game": 1, "ply": 0}, {"game": 1, "ply": 5}],
)
def test_a_rematch_of_a_resumed_game_has_the_same_kind_of_start(arena, client, start):
    def move_and_close(api, state):
        while not state["storedAs"]:
            client.post(f"{api}/play", json={"version": state["version"], "action": state["legal"][0]}, headers=OWN)
            state = on_move(client, api)
        client.app.state.site.sessions.close()
        return Arena().show(state["storedAs"])

    import_league(arena, ["gen0", "gen1"])
    first = move_and_close(*started(client, "/api/play", opponent="random", side="plague", **start))
    api, _ = started(client, "/api/game/3/resume")
    second = move_and_close(*started(client, f"{api}/rematch"))
    assert (second.kind, second.family, second.plague.name) == (first.kind, first.family, "random")
    openings = [(each.tiles, each.history[: each.opening or 0]) for each in (first, second)]
    assert (openings[0] == openings[1]) == ("game" in start)


def test_on_another_address_it_is_read_only(arena):
    import_league(arena, ["gen0", "gen1"])
    with TestClient(
        make_app(Path("arena.db").absolute(), "0.0.0.0", TOKEN), "http://127.0.0.1"
    ) as client:  # It opens no socket.
        assert client.get("/").status_code == 403
        client.get(f"/?token={TOKEN}")
        assert (
            all(client.get(path).status_code == 200 for path in PAGES) and "Analyse" not in client.get("/game/1").text
        )
        assert {client.get(path).status_code for path in ("/play", "/puzzles", "/puzzle/1")} == {403}
        posts = ("/api/play", "/api/game/1/analysis", "/api/puzzle/1/attempt", "/api/game/1/resume")
        assert {client.post(path, json={}, headers=OWN).status_code for path in posts} == {403}
        assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 403


def test_browsing_does_not_lose_the_leagues_ratings(arena, client, monkeypatch):
    import_league(arena, ["gen0", "gen1", "random"])
    fits, rate = [], league_pages.rate
    monkeypatch.setattr(league_pages, "rate", lambda store, scope: fits.append(scope) or rate(store, scope))
    with open_store(Path("arena.db"), "write") as store:
        for number in range(2 * cache.MAX_ENTRIES):
            tournaments.save(store, tournaments.Tournament(str(number)))
    wait_for(lambda: "being updated" not in client.get("/").text)
    before = fits.count(Scope())
    for path in (*(f"/?tournament={number}" for number in range(2 * cache.MAX_ENTRIES)), "/"):
        assert client.get(path).status_code == 200
    assert fits.count(Scope()) == before


def test_a_filter_that_the_form_hides_does_not_apply(arena, client):
    import_league(arena, ["gen0", "gen1", "random"])
    assert client.get("/games?opponent=gen1&result=won").text == client.get("/games").text


def test_a_sequential_tests_page_has_its_ratio_and_says_which_games_count(arena, client):
    def page_of(name, *options):
        match = arena("match", "mcts-10", "random", *options, "--name", name, "--workers", 1, "--json").json
        return match, wait_for(lambda: "Verdict" in (text := client.get(f"/tournament?name={name}").text) and text)

    match, page = page_of("open", "--sprt", 0, 5, "--pairs", 6, "--seed", 1)
    assert f"{match['sprt']['llr']:+.2f} <small>(stops at -2.94 or +2.94)" in page and "Pairs still needed" in page
    match, page = page_of("decided", "--sprt", 0, 200, "--seed", 1)
    assert match["uncounted"] and f"count {2 * match['pairs']} of the {match['total']} games" in page


def test_replies_are_sent_without_delay(monkeypatch):
    listeners, listen = [], server._listen
    monkeypatch.setattr(server, "_listen", lambda *address: listeners.append(listen(*address)) or listeners[0])
    with Arena().serve(port=0, wait=False):
        assert listeners[0].getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_the_training_page_and_runs_show_the_rating_of_elo(arena, client):
    import_rows(arena, [("net", "link", 8, 4), ("link", "net", 4, 8)])
    Arena().tournament("mcts-10", "random", pairs=2, workers=1, seed=1)
    import_rows(arena, [("link", "random", 7, 3), ("random", "link", 2, 9)])
    query("UPDATE games SET tournament = 2 WHERE id > 28")  # The run's generation has no game in this tournament.
    with open_store(Path("arena.db"), "write") as store:
        runs.save(store, "run", {}, 1)
        runs.add_generation(store, "run", "net", None)
    elo = next(row.elo for row in Arena().elo().players if row.name == "net")
    assert Arena().runs()[0].elo == elo
    wait_for(lambda: "elo-chart" in client.get("/runs").text)
    assert f"<b>{round(elo)}</b>" in client.get("/runs").text
