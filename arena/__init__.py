"""The `arena` command: scheduling, supervision, ratings, and everything shown to people."""

from typing import TYPE_CHECKING

from referee import lazy

if TYPE_CHECKING:
    from arena.environment import env
else:
    __getattr__ = lazy.exports(__name__, {"env": "environment"})

__all__ = ["env"]
