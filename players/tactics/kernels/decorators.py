"""The compiler of this package's kernels. It has a cache of its own, so only those who use them wait for it."""

from pathlib import Path

from referee.support.compile_cache import RULES_SOURCES, Compiler

tactics = Compiler(*RULES_SOURCES, *Path(__file__).parent.glob("*.py"))
inline, inner, kernel = tactics.inline, tactics.inner, tactics.kernel
