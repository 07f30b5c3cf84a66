"""Grouping training runs, or networks, by the value of a setting such as the learning rate."""

from collections.abc import Iterable, Mapping

from arena.base.errors import UsageError
from arena.base.text import listed
from arena.ratings.tables.standings import Standings
from records.db.attributes import Attributes, AttributeValue
from records.db.entrants import Entrant
from records.db.lineage import by_run
from records.files.writing import natural_key
from referee.support.suggestions import command, option

Settings = dict[str, list[AttributeValue]]
"""The distinct values of each attribute within one training run or network, such as `{"lr": [0.01]}`."""


def run_settings(standings: Standings) -> dict[str, Settings]:
    """Return the attribute values of every training run, keyed by the run's name.

    The standings must come from `with_details`.
    """
    lineages = standings.lineages
    # Weights that several runs start from are stored once, and may carry the attributes of any of those runs.
    shared = {each.parent for each in lineages.values() if lineages.get(each.parent or "", each).run != each.run}
    members = {run: [each.entrant for each in own] for run, own in by_run(lineages).items() if run}
    return {
        run: _settings(standings, run, [each for each in own if each.name not in shared] or own)
        for run, own in members.items()
    }


def network_settings(standings: Standings, names: Iterable[str]) -> dict[str, Settings]:
    """Return the settings of some networks, keyed by name. The standings must come from `with_details`."""
    return {name: _settings(standings, standings.entrants[name].run_name, [standings.entrants[name]]) for name in names}


def _settings(standings: Standings, run: str | None, entrants: list[Entrant]) -> Settings:
    """Collect the entrants' attributes and the run's `arena train` options. On a name clash, the attribute wins."""
    found: Settings = {}
    for entrant in entrants:
        for key, value in (entrant.attributes or {}).items():
            if value not in found.setdefault(key, []):
                found[key].append(value)
    options = standings.training_options.get(run or "", {})
    return {key: [value] for key, value in options.items() if isinstance(value, AttributeValue)} | found


def grouping_keys(settings: Mapping[str, Settings]) -> list[str]:
    """Return the attributes worth grouping by: those that are constant within each run, and differ between runs."""
    values: dict[str, list[list[AttributeValue]]] = {}
    for own in settings.values():
        for key, each in own.items():
            values.setdefault(key, []).append(each)
    return sorted(
        key for key, each in values.items() if max(map(len, each)) == 1 and len({value for (value,) in each}) > 1
    )


def values_of(settings: Mapping[str, Settings], by: str) -> Attributes:
    """Return the value of the key `by` for each run or network that has it, keyed by name and in order of value.

    Raises:
        UsageError: If none has the key, or if its value changes within a run.
    """
    values = {name: own[by] for name, own in settings.items() if by in own}
    if not values:
        keys = grouping_keys(settings)
        setting = command("edit", in_run="RUN", set=f"{by}=VALUE")
        remedy = f"for {option('by')}, choose from {listed(keys)}" if keys else f"set it with {setting}"
        raise UsageError(f"none of the runs has the attribute {by!r}; {remedy}")
    for name, own in values.items():
        if len(own) > 1:
            raise UsageError(
                f"{by} changes within {name}, from {own[0]} to {own[-1]}, so it cannot group runs;"
                f" give the run one value with {command('edit', in_run=name, set=f'{by}=VALUE')}"
            )
    return dict(sorted(((name, own[0]) for name, own in values.items()), key=lambda item: _order(item[1])))


def _order(value: AttributeValue) -> tuple[bool, float, list[str | int]]:
    """Return a sort key that puts numbers first, and then text in natural order."""
    return (True, 0, natural_key(value)) if isinstance(value, str) else (False, value, [])


def group_label(by: str | None, value: AttributeValue) -> str:
    """Name a group of runs for the user, such as `lr=0.01`. Without `by`, the value is the name of a run or
    a network.
    """
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if by is None else f"{by}={text}"
