"""The options of `merge`, `backup` and `edit`."""

from collections.abc import Mapping
from typing import Annotated, TypedDict

from arena.base.execution_options import Reporting
from arena.base.option_types import Names, Whole
from arena.entrants.options import LineageOptions, NamesakeOptions
from players.option import Option
from records.db.attributes import AttributeValue


class WeightsOption(TypedDict, total=False):
    """The option shared by `backup` and `merge`, which both copy stored weights."""

    without_weights: Annotated[bool, Option("Continue even if a network's stored weights are missing or altered.")]


class BackupOptions(WeightsOption, Reporting, total=False):
    """The options of `backup`."""

    with_secrets: Annotated[
        bool, Option("Also copy the referee's private key and the remote players' secrets. Do not share such a copy.")
    ]


class MergeOptions(NamesakeOptions, WeightsOption, Reporting, total=False):
    """The options of `merge`."""

    trust: Annotated[
        bool,
        Option(
            "Allow the other database's programs, and its networks that can run code when loaded, to run on this "
            "machine. Otherwise only their names and games are merged."
        ),
    ]


class EditOptions(LineageOptions, total=False):
    """The options of `edit`: the changes to make, and ways to select entrants other than by name."""

    generation: Annotated[Whole | None, Option("Set the entrant's generation number.")]
    note: Annotated[str | None, Option("Set a note on the entrant. An empty value removes the note.")]
    set: Annotated[
        Names | Mapping[str, AttributeValue | None], Option("Set an attribute. An empty value removes it.", "KEY=VALUE")
    ]
    no_parent: Annotated[bool, Option("Clear the entrant's parent, and do not infer one.")]
    untag: Annotated[Names, Option("Remove a tag.", "TAG")]
    in_run: Annotated[Names, Option("Edit the entrants of this training run.", "RUN")]
    with_tag: Annotated[Names, Option("Edit the entrants with this tag.", "TAG")]
