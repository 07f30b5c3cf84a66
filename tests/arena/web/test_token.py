"""Token authentication: the server accepts only requests with the token from its printed URL."""

import re

import httpx
import pytest

from arena import Arena
from arena.web.server import _ROUTES
from tests.support import import_league


@pytest.fixture
def address(arena):
    import_league(arena, ["private-name", "random"])
    with Arena().serve(port=0, wait=False) as server:
        yield httpx.URL(server.url)


@pytest.fixture
def visitor():
    with httpx.Client(trust_env=False, timeout=120) as client:
        yield client


@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=%ff%00疫"])
def test_without_the_token_every_route_is_refused(address, visitor, query):
    own = {"Origin": f"http://127.0.0.1:{address.port}", "Cookie": f"arena-token-{address.port}=wrong"}
    for path in [re.sub(r"\{.*?\}", "1", route.path) for route in _ROUTES]:
        url = address.join(path + query).copy_with(**{} if query else {"query": None})
        for answer in (visitor.get(url), visitor.post(url, json={"opponent": "random", "side": "doctor"}, headers=own)):
            assert answer.status_code == 403, path
            assert "needs its token" in answer.text
            assert "set-cookie" not in answer.headers


def test_the_token_works_on_any_request(address):
    table = httpx.get(address.copy_with(path="/api/elo"), trust_env=False, timeout=120).json()
    assert address.params["token"]
    assert "private-name" in [row["name"] for row in table["players"]]


def test_after_the_first_page_links_need_no_token(address, visitor):
    assert "HttpOnly" in visitor.get(address).headers["set-cookie"]
    assert "private-name" in visitor.get(address.copy_with(path="/games", query=None)).text


def test_each_server_has_its_own_token_and_one_browser_can_use_both(address, visitor):
    with Arena().serve(port=0, wait=False) as second:
        other = httpx.URL(second.url)
        assert visitor.get(other.copy_with(query=address.query)).status_code == 403
        for url in (address, other, address.copy_with(query=None), other.copy_with(query=None)):
            assert visitor.get(url).status_code == 200
