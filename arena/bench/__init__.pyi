from .rows import ROWS as ROWS, USUAL as USUAL
from .run import Figure as Figure, Measured as Measured, run_benchmarks as run_benchmarks
