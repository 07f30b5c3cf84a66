"""The compiler of this package's kernels. It has a cache of its own, so only those who use them wait for it."""

from pathlib import Path

from referee.runtime.compiler import RULES_SOURCES, Compiler

_KERNEL_FILES = (
    "action_scores",
    "alphabeta_kernel",
    "evaluation",
    "network",
    "routes",
    "solver_kernel",
    "state",
    "turn_facts",
    "turns",
    "vectors",
    "wins",
)

tactics = Compiler(*RULES_SOURCES, *(Path(__file__).with_name(f"{name}.py") for name in _KERNEL_FILES))
inline, inner, kernel = tactics.inline, tactics.inner, tactics.kernel
