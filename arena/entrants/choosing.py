"""Selection of entrants (rated players) by name, by glob pattern such as `gen1*`, by training run and by tag."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from arena.base.errors import UsageError
from arena.base.option_types import ChoiceOptions, as_names
from arena.base.text import listed
from arena.entrants import roster
from arena.entrants.kinds import kind_of
from players.agents.builtins import YARDSTICKS
from records.db import entrants, lineage
from records.db.database import Store
from referee.support.suggestions import command


@dataclass(frozen=True, slots=True)
class Choice:
    """A user's selection of entrants.

    It selects the entrants in `names`, plus those that pass both the `runs` filter and the `tags` filter, if either is
    set.

    Attributes:
        names: Entrant names or glob patterns.
        runs: Names of training runs, or glob patterns. An entrant passes if it is in any of these runs.
        tags: An entrant passes if it has any of these tags.
    """

    names: Sequence[str] = ()
    runs: Sequence[str] = ()
    tags: Sequence[str] = ()

    @classmethod
    def of(cls, names: Sequence[str], options: ChoiceOptions) -> Self:
        """Build a selection from entrant names and the `run` and `tag` options."""
        return cls(names, as_names(options["run"]), as_names(options["tag"]))

    def __bool__(self) -> bool:
        return bool(self.names or self.runs or self.tags)

    def everyone(self, store: Store) -> list[str]:
        """Return the names of all selected entrants. An empty selection selects every registered entrant.

        Raises:
            UsageError: If a pattern, run or tag matches nothing.
        """
        return self._among(store, [entrant.name for entrant in entrants.everyone(store)])

    def active(self, store: Store) -> list[str]:
        """Return the names of the selected entrants, without those that are retired or cannot play.

        An entrant that is selected by its exact name is always included.

        Raises:
            UsageError: If a pattern, run or tag matches nothing.
        """
        can_play = [each.name for each in entrants.everyone(store) if kind_of(each).is_playable and not each.retired]
        return self._among(store, can_play)

    def with_yardsticks(self, store: Store) -> list[str]:
        """Return the selected entrants that can play, plus `YARDSTICKS` unless any entrant was chosen by name.

        Yardsticks are built-in players that join tournaments to put all generations of networks on one rating scale.
        """
        field = self.active(store)
        return field if self.names else list(dict.fromkeys([*field, *YARDSTICKS]))

    def _among(self, store: Store, eligible: list[str]) -> list[str]:
        """Apply the selection. Patterns and filters match only names in `eligible`, but exact names are always kept."""
        registered = {entrant.name for entrant in roster.registered(store)}
        chosen: list[str] = []
        for name in self.names:
            if not _is_pattern(name) or entrants.find(store, name):
                chosen.append(name)
            elif matches := [each for each in eligible if each in registered and fnmatchcase(each, name)]:
                chosen += [each for each in matches if each not in chosen and each not in self.names]
            else:
                raise UsageError(f"no entrant matches {name!r}; {command('players')} lists them")
        if self.names and not self.runs and not self.tags:
            return chosen
        wanted = _tagged(store, self.tags) if self.tags else registered
        if self.runs:
            found = lineage.lineages(store)
            runs = matching_runs(self.runs, [each.run for each in found.values() if each.run])
            wanted &= {name for name, each in found.items() if each.run in runs}
        return chosen + [name for name in eligible if name in wanted and name not in chosen]


def _is_pattern(name: str) -> bool:
    return any(mark in name for mark in "*?[")


def runs_named(pattern: str, known: Collection[str]) -> list[str]:
    """Return the known training runs that match a glob pattern, or only the run with exactly that name if it exists."""
    return [pattern] if pattern in known else [run for run in known if fnmatchcase(run, pattern)]


def matching_runs(patterns: Iterable[str], known: Collection[str]) -> list[str]:
    """Return the training runs that match any of the patterns, without duplicates.

    Args:
        patterns: Run names or glob patterns.
        known: The names of the existing runs.

    Raises:
        UsageError: If a pattern matches no run.
    """
    runs, matches = list(dict.fromkeys(known)), []
    for pattern in patterns:
        own = runs_named(pattern, runs)
        if not own:
            remedy = (
                f"the runs are {listed(runs)}"
                if runs
                else f"there are no training runs yet; {command('register')} infers them from checkpoint paths"
            )
            raise UsageError(f"no run is named {pattern!r}; {remedy}")
        matches += own
    return list(dict.fromkeys(matches))


def _tagged(store: Store, tags: Sequence[str]) -> set[str]:
    """Return the names of the entrants that have any of the tags. Raise `UsageError` for a tag that no entrant has."""
    everyone = [entrant for entrant in entrants.everyone(store) if entrant.tags]
    known = sorted({tag for entrant in everyone for tag in entrant.tags or ()})
    if unknown := [tag for tag in tags if tag not in known]:
        remedy = f"the tags are {listed(known)}" if known else f"add tags with {command('edit')}"
        raise UsageError(f"no entrant has the tag {unknown[0]!r}; {remedy}")
    return {entrant.name for entrant in everyone if not set(tags).isdisjoint(entrant.tags or ())}


def shown_names(store: Store, choice: Choice, hide_retired: bool) -> set[str] | None:
    """Return the names of the entrants that a rating table should show.

    Args:
        store: The database.
        choice: The user's selection. An empty one selects all entrants.
        hide_retired: Whether to leave out retired entrants, together with their variants (`NAME~2`, `NAME@SIMS`).

    Returns:
        The names, or None if nothing is filtered out.
    """
    if not choice and not hide_retired:
        return None
    retired = [entrant.name for entrant in roster.registered(store) if entrant.retired and hide_retired]
    hidden = {variant.name for name in retired for variant in roster.variants_of(store, name)}
    return set(choice.everyone(store) if choice else entrants.names_by_id(store).values()) - hidden
