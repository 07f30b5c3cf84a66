from .executor import DaskExecutor
from .runner import Cluster
from .tasks import Finished, Job, TaskSource

__all__ = ["Cluster", "DaskExecutor", "Finished", "Job", "TaskSource"]
