"""The ways to name a cluster, and the errors for those that do not work."""

import json
from pathlib import Path

import dask
import pytest
from distributed import Client
from distributed.security import Security

from arena import Arena, ArenaError
from arena.execution.cluster.connection import SchedulerConnection
from tests.arena.execution.cluster.soak import tls_environment
from tests.support import free_ports

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("arena.execution.cluster.connection.CONNECT_SECONDS", 3)


def tls_configuration():
    keys = {name.removeprefix("DASK_").lower().replace("__", "."): value for name, value in tls_environment().items()}
    return dask.config.set(keys)


@pytest.fixture
def secure(local_cluster):
    """A TLS cluster whose keys are only in the cluster object, as with `security=True`."""
    with tls_configuration():
        security = Security()
    return local_cluster(1, protocol="tls://", security=security)


def address_reached_by(target):
    connection = SchedulerConnection(target)
    connection.close()
    return connection.address


def test_a_cluster_object_brings_its_keys_and_stays_open(secure, compiled):
    assert Arena().tournament("random", "query", pairs=2, cluster=secure).played == 4
    assert address_reached_by(secure) == secure.scheduler_address


def test_a_client_is_borrowed_and_left_with_no_tasks(secure, compiled):
    with Client(secure, set_as_default=False) as client:
        assert Arena().match("random", "query", pairs=2, cluster=client).played == 4
        assert client.submit(abs, -1, key="mine").result() == 1
        assert set(client.futures) <= {"mine"}
    with pytest.raises(ArenaError, match="is closed"):
        SchedulerConnection(client)


def test_an_address_a_file_and_the_configuration_all_use_the_configured_keys(local_cluster):
    with tls_configuration():
        address = local_cluster(0, protocol="tls://", security=Security()).scheduler_address
        Path("at 12:00.json").write_text(json.dumps({"address": address}))
        with dask.config.set({"scheduler-address": address}):
            targets = [address, "at 12:00.json", Path("at 12:00.json"), "config"]
            assert [address_reached_by(target) for target in targets] == [address] * 4


def test_tls_without_keys_names_the_settings(secure, arena):
    said = arena("tournament", "random", "query", "--cluster", secure.scheduler_address, status=1)
    assert "needs TLS certificates; set ca-file" in said.error


def test_tls_with_other_keys_is_one_line(secure):
    with tls_configuration(), pytest.raises(ArenaError, match=r"^cannot reach .* check the address, and ca-file.*$"):
        SchedulerConnection(secure.scheduler_address)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("absent.json", "absent.json does not exist"),
        ("other.json", "other.json is not a Dask scheduler file"),
        ("config", "has no scheduler-address"),
        (8786, "takes an address, a scheduler file, or a Dask client or cluster, not 8786"),
        ("tcp://127.0.0.1:port", "cannot reach a Dask scheduler"),
        ("tcp://127.0.0.1:{free}", "cannot reach a Dask scheduler"),
    ],
)
def test_a_cluster_that_cannot_be_found_is_an_error(target, message, monkeypatch):
    monkeypatch.setattr("arena.execution.cluster.connection.CONNECT_SECONDS", 0.2)
    Path("other.json").write_text("[]")
    clients, start = [], Client.start
    monkeypatch.setattr(Client, "start", lambda client, **options: (clients.append(client), start(client, **options)))
    with dask.config.set({"scheduler-address": None}), pytest.raises(ArenaError, match=message):
        SchedulerConnection(target.format(free=free_ports(1)[0]) if isinstance(target, str) else target)
    # Collecting a client that is still open can deadlock the start of another.
    assert [client.status for client in clients] == (["closed"] if "cannot reach" in message else [])
