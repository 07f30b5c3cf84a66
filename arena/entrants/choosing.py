"""Choosing entrants by their names, by patterns such as `gen1*`, by their runs and by their tags."""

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
    """A user's selection of entrants: those named, and those in any of the `runs` that have any of the `tags`.

    A name or a run may be a pattern.
    """

    names: Sequence[str] = ()
    runs: Sequence[str] = ()
    tags: Sequence[str] = ()

    @classmethod
    def of(cls, names: Sequence[str], options: ChoiceOptions) -> Self:
        return cls(names, as_names(options["run"]), as_names(options["tag"]))

    def __bool__(self) -> bool:
        return bool(self.names or self.runs or self.tags)

    def everyone(self, store: Store) -> list[str]:
        """All who are chosen. With nothing to choose by, that is everyone registered."""
        return self._among(store, [entrant.name for entrant in entrants.everyone(store)])

    def active(self, store: Store) -> list[str]:
        """As `everyone`, but an entrant that is retired or cannot play is chosen only by its exact name."""
        can_play = [each.name for each in entrants.everyone(store) if kind_of(each).is_playable and not each.retired]
        return self._among(store, can_play)

    def with_yardsticks(self, store: Store) -> list[str]:
        """The active ones. With no names, the yardsticks join them."""
        field = self.active(store)
        return field if self.names else list(dict.fromkeys([*field, *YARDSTICKS]))

    def _among(self, store: Store, eligible: list[str]) -> list[str]:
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
    """The run with just this name, or else those that it matches."""
    return [pattern] if pattern in known else [run for run in known if fnmatchcase(run, pattern)]


def matching_runs(patterns: Iterable[str], known: Collection[str]) -> list[str]:
    runs, matches = list(dict.fromkeys(known)), []
    for pattern in patterns:
        own = runs_named(pattern, runs)
        if not own:
            remedy = f"the runs are {listed(runs)}" if runs else f"{command('register')} finds runs in paths"
            raise UsageError(f"no run is named {pattern!r}; {remedy}")
        matches += own
    return list(dict.fromkeys(matches))


def _tagged(store: Store, tags: Sequence[str]) -> set[str]:
    everyone = [entrant for entrant in entrants.everyone(store) if entrant.tags]
    known = sorted({tag for entrant in everyone for tag in entrant.tags or ()})
    if unknown := [tag for tag in tags if tag not in known]:
        remedy = f"the tags are {listed(known)}" if known else f"{command('edit')} gives tags"
        raise UsageError(f"no entrant has the tag {unknown[0]!r}; {remedy}")
    return {entrant.name for entrant in everyone if not set(tags).isdisjoint(entrant.tags or ())}


def shown_names(store: Store, choice: Choice, hide_retired: bool) -> set[str] | None:
    """Whom a table is to show, or None for everyone. A retired entrant's copies and `NAME@SIMS` are hidden with it."""
    if not choice and not hide_retired:
        return None
    retired = [entrant.name for entrant in roster.registered(store) if entrant.retired and hide_retired]
    hidden = {variant.name for name in retired for variant in roster.variants_of(store, name)}
    return set(choice.everyone(store) if choice else entrants.names_by_id(store).values()) - hidden
