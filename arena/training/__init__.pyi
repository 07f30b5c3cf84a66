from .comparison import RunSummary as RunSummary, summarise_runs as summarise_runs
from .demo import run_demo as run_demo
from .loop import TrainResult as TrainResult, train as train
from .selfplay import SelfPlayData as SelfPlayData, run_selfplay as run_selfplay
