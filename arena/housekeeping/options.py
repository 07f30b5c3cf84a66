"""The options of `merge` and `backup`."""

from typing import Annotated, TypedDict

from arena.base.run_options import Reporting
from arena.entrants.options import NamesakeOptions
from referee.runtime.options import Option


class WeightsOption(TypedDict, total=False):
    """For a job that copies a database's weights."""

    without_weights: Annotated[bool, Option("Go on where a network's stored weights are missing or altered.")]


class MergeOptions(NamesakeOptions, WeightsOption, Reporting, total=False):
    """The options of `merge`."""

    trust: Annotated[bool, Option("Also take their commands, and their networks that can run code.")]
