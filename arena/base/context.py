"""What a job is given besides its own arguments."""

from dataclasses import dataclass, replace
from typing import Self, Unpack

from arena.base.events import Emit
from arena.base.execution_options import ExecutionSettings, cores_of
from records.db.database import Store


@dataclass(frozen=True, slots=True)
class Context:
    """One call's database, its `emit` for events, and its run settings.

    A function that needs only one of the three takes that alone.
    """

    store: Store
    emit: Emit
    settings: ExecutionSettings

    @property
    def cores(self) -> int:
        return cores_of(self.settings)

    def with_settings(self, **changes: Unpack[ExecutionSettings]) -> Self:
        return replace(self, settings={**self.settings, **changes})
