"""The options of `merge`, `backup` and `edit`."""

from collections.abc import Mapping
from typing import Annotated, TypedDict

from arena.base.execution_options import Reporting
from arena.base.option_types import Names, Whole
from arena.entrants.options import LineageOptions, NamesakeOptions
from players.option import Option
from records.db.attributes import AttributeValue


class WeightsOption(TypedDict, total=False):
    """For a job that copies a database's weights."""

    without_weights: Annotated[bool, Option("Go on where a network's stored weights are missing or altered.")]


class BackupOptions(WeightsOption, Reporting, total=False):
    """The options of `backup`."""

    with_secrets: Annotated[
        bool, Option("Also copy the referee's private key and the remote players' secrets. Do not share such a copy.")
    ]


class MergeOptions(NamesakeOptions, WeightsOption, Reporting, total=False):
    """The options of `merge`."""

    trust: Annotated[bool, Option("Also take, and trust, their commands and their networks that can run code.")]


class EditOptions(LineageOptions, total=False):
    """What `edit` changes, and whom it chooses besides those who are named."""

    generation: Annotated[Whole | None, Option("Its generation.")]
    note: Annotated[str | None, Option("A note about it. An empty one removes the note.")]
    set: Annotated[
        Names | Mapping[str, AttributeValue | None], Option("Set an attribute. An empty value removes it.", "KEY=VALUE")
    ]
    no_parent: Annotated[bool, Option("Clear its parent, so that none is assumed or guessed.")]
    untag: Annotated[Names, Option("Remove a tag.", "TAG")]
    in_run: Annotated[Names, Option("Edit the entrants of this run.", "RUN")]
    with_tag: Annotated[Names, Option("Edit the entrants with this tag.", "TAG")]
