"""Running tasks on a Dask cluster. See docs/clusters.md.

`Cluster` (runner.py) runs the tasks of any `TaskSource`, and `DaskExecutor` plays a schedule with it. The arena chooses
each task's worker itself, so that it knows which worker failed and which has a model's weights. The decisions are in
workers.py and task_planner.py, which know nothing of Dask and are tested by simulation.

Names are imported on first use, because Dask's scheduler and workers import this package inside their event loops.
"""

import lazy_loader

from referee.support.errors import ArenaError

try:
    import distributed  # noqa: F401
except ImportError:
    raise ArenaError("a cluster needs the `dask` extra: pip install 'dask[distributed]'") from None

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
