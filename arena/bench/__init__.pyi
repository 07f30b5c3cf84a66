from .rows import ROWS as ROWS, USUAL as USUAL
from .run import Figure as Figure, run_benchmarks as run_benchmarks
