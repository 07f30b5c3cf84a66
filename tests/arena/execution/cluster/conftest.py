import pytest
from distributed import LocalCluster

from tests.support import LOOPBACK


@pytest.fixture
def local_cluster():
    """Starts a cluster whose workers are in this process, which is quick and lets a test reach into them."""
    started = []

    def start(workers, **options):
        options = LOOPBACK | {"processes": False, "threads_per_worker": 1} | options
        started.append(LocalCluster(n_workers=workers, **options))
        return started[-1]

    yield start
    for cluster in started:
        cluster.close()
