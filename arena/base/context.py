"""`Context`, the state that a job receives along with its own arguments."""

from dataclasses import dataclass, replace
from typing import Self, Unpack

from arena.base.events import Emit
from arena.base.execution_options import ExecutionSettings, cores_of
from records.db.database import Store


@dataclass(frozen=True, slots=True)
class Context:
    """The open database, event handler and execution settings of one call to an `Arena` method.

    A function that needs only one of the three should take that one as its argument.

    Attributes:
        store: The open database.
        emit: The function to send events to.
        settings: The execution settings, such as `workers` and `device`.
    """

    store: Store
    emit: Emit
    settings: ExecutionSettings

    @property
    def cores(self) -> int:
        """The number of CPU cores to keep busy: the `workers` setting, or else all usable cores."""
        return cores_of(self.settings)

    def with_settings(self, **changes: Unpack[ExecutionSettings]) -> Self:
        """Return a copy of this context with the given execution settings replaced."""
        return replace(self, settings={**self.settings, **changes})
