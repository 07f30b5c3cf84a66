"""Updating an existing entrant (rated player) from the user's options when its checkpoint is registered again."""

from msgspec.structs import replace

from arena.entrants.lineage.given import with_given_lineage
from arena.entrants.options import RegisterOptions
from arena.entrants.roster import set_generation
from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant, without_copy_number
from referee.support.suggestions import command


def update_known_entrant(store: Store, known: Entrant, options: RegisterOptions, notes: list[str]) -> Entrant:
    """Apply the user's run, generation, step, parent and tags to an entrant that is registered again, and store it."""
    is_unchanged_parent = options["parent"] == known.name  # Training left the candidate equal to the champion.
    if is_unchanged_parent:
        notes.append(
            "it has the same weights as the parent that was given, so it is that entrant and no new one was created"
        )
    if is_unchanged_parent or options["name"] not in (None, known.name):
        # These options describe a new entrant, which is not created.
        options = {**options, "run": None, "generation": None, "step": None, "parent": None}
    entrant = _update_generation(store, known, options, notes)
    return entrants.save(store, with_lineage(store, entrant, options, options["generation"]))


def with_lineage(store: Store, entrant: Entrant, options: RegisterOptions, generation: int | None) -> Entrant:
    """Return a copy of the entrant with the training run, step, parent and tags from the user's options.

    There is one exception. When training is restarted, the arena puts the new checkpoints of `--run exp` in a separate
    run, `exp (2)`. Registering them again with `--run exp` does not move them back.
    """
    if entrant.run_name and "run" in (entrant.given or ()) and without_copy_number(entrant.run_name) == options["run"]:
        options = {**options, "run": None}
    return with_given_lineage(store, entrant, options, generation)


def notes_if_retired(entrant: Entrant) -> list[str]:
    """Return a note that says how to bring the entrant back if it is retired, or else no note."""
    return [f"it is retired; {command('retire', entrant.name, undo=True)} brings it back"] if entrant.retired else []


def _update_generation(store: Store, known: Entrant, options: RegisterOptions, notes: list[str]) -> Entrant:
    """Apply `--generation` to an entrant that is registered again, and return the entrant.

    If the user gave a different `--name`, nothing changes, and a note explains how to rename the entrant.
    """
    if options["name"] not in (None, known.name):
        rename = command("rename", known.name, options["name"] or "")
        what = "these weights" if known.model else "this player"
        notes.append(f"no entrant {options['name']!r} was created; {rename} gives {what} that name")
        return known
    generation = options["generation"]
    if generation in (None, known.generation):
        return known
    set_generation(store, known.name, generation)
    notes.append(f"its generation is now {generation}")
    return replace(known, generation=generation)
