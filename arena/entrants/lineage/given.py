"""Applying the options that set an entrant's lineage: its training run, generation, step, parent and tags.

The run, generation, step and parent are recorded in `Entrant.given`, so that inference never overrides them.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from arena.base.errors import UsageError
from arena.base.option_types import as_names
from arena.entrants.options import LineageOptions
from records.db import entrants, lineage
from records.db.database import Store
from records.db.entrants import Entrant
from referee.support.suggestions import command, option


def with_given_lineage(store: Store, entrant: Entrant, options: LineageOptions, generation: int | None) -> Entrant:
    """Return a copy of the entrant with the run, generation, step, parent and tags that the user gave.

    Nothing is stored.

    Raises:
        UsageError: If the parent is unknown, is the entrant itself, or descends from the entrant.
    """
    run, step = options["run"], options["step"]
    entrant = replace(
        entrant,
        run_name=run or entrant.run_name,
        generation=entrant.generation if generation is None else generation,
        step=entrant.step if step is None else step,
        tags=tuple(dict.fromkeys([*(entrant.tags or ()), *as_names(options["tag"])])) or None,
    )
    given = {"run": run, "generation": generation, "step": step, "parent": options["parent"]}
    entrant = entrant.with_given(*(field for field, value in given.items() if value is not None))
    if options["parent"] is None:
        return entrant
    if (parent := entrants.find(store, options["parent"])) is None:
        raise UsageError(f"the parent {options['parent']!r} is not an entrant; {command('players')} lists them")
    if parent.name == entrant.name:
        raise UsageError(f"{entrant.name!r} cannot be its own parent")
    could_close_a_cycle = entrant.parent_identity != parent.identity and (entrant.run_name or entrant.identity)
    if could_close_a_cycle and entrant.name in lineage.ancestors(parent.name, lineage.lineages(store)):
        raise UsageError(
            f"{parent.name!r} descends from {entrant.name!r}, so it cannot be its parent; "
            f"if the recorded ancestry is wrong, clear it with {command('edit', parent.name, no_parent=True)}"
        )
    return replace(entrant, parent_identity=parent.identity, parent_is_guess=False)


def check_positions_are_free(store: Store, names: Iterable[str]) -> None:
    """Raise `UsageError` if a named entrant has the same training run, generation and step as another entrant."""
    for name in names:
        entrant = entrants.find(store, name)
        if entrant and (other := entrants.at_same_position(store, entrant)):
            counts = {"generation": entrant.generation, "step": entrant.step}
            where = " and ".join(f"{field} {count}" for field, count in counts.items() if count is not None)
            raise UsageError(
                f"{name!r} and {other.name!r} cannot both be {where} of the run {entrant.run_name!r}; "
                f"give another {option('run')}, {option('generation')} or {option('step')}"
            )
