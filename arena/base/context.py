"""`Context`: the open database, event handler and execution settings that the code behind each command receives."""

from dataclasses import dataclass, field, replace
from typing import Self, Unpack

from arena.base.events import Emit
from arena.base.execution_options import ExecutionSettings, cores_of
from arena.base.pool_cache import PoolCache
from records.db.database import Store


@dataclass(frozen=True, slots=True)
class Context:
    """The open database, event handler and execution settings of one call to an `Arena` method.

    A function that needs only one of these should take that one as its argument.

    Attributes:
        store: The open database.
        emit: The function to send events to.
        settings: The execution settings, such as `workers` and `device`.
        pools: Keeps the processes that play games alive between the steps of a call, or between calls.
    """

    store: Store
    emit: Emit
    settings: ExecutionSettings
    pools: PoolCache = field(default_factory=lambda: PoolCache(0))

    @property
    def cores(self) -> int:
        """The number of CPU cores to keep busy: the `workers` setting, or else all usable cores."""
        return cores_of(self.settings)

    def with_settings(self, **changes: Unpack[ExecutionSettings]) -> Self:
        """Return a copy of this context with the given execution settings replaced."""
        return replace(self, settings={**self.settings, **changes})
