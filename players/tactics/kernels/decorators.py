"""The numba decorators for the tactics kernels.

These kernels have their own compile cache, so code that does not use them never waits for them to compile.
"""

from pathlib import Path

from referee.support.compile_cache import RULES_SOURCES, Compiler

tactics = Compiler(*RULES_SOURCES, *Path(__file__).parent.glob("*.py"))
inline, inner, kernel = tactics.inline, tactics.inner, tactics.kernel
