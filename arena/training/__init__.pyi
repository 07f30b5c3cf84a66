from .budget import Budget as Budget
from .comparison import RunSummary as RunSummary, summarise_runs as summarise_runs
from .demo import run_demo as run_demo
from .loop import TrainResult as TrainResult, train_run as train_run
from .selfplay import SelfPlayData as SelfPlayData, run_selfplay as run_selfplay
from .start import ConfigChoices as ConfigChoices
