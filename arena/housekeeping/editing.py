"""The `edit` command: changing the notes, tags, attributes, training run, generation, step and parent of players.

None of these affects how a player plays.
"""

import math
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from arena.base.errors import UsageError
from arena.base.option_types import as_names
from arena.base.text import listed
from arena.entrants import roster
from arena.entrants.lineage.given import check_positions_are_free, with_given_lineage
from arena.entrants.listing import PlayerInfo, list_players
from arena.housekeeping.options import EditOptions
from records.db import entrants, runs
from records.db.attributes import MAX_TEXT_LENGTH, RESERVED_ATTRIBUTES, AttributeValue, attribute_value
from records.db.database import Store
from records.db.entrants import Entrant
from records.files.writing import printable
from referee.support.suggestions import option

MAX_NOTE_LENGTH = 2000


def edit_entrants(store: Store, names: Sequence[str], options: EditOptions) -> list[PlayerInfo]:
    """Apply the same edits to several entrants in one transaction.

    Args:
        store: The database.
        names: The entrants. Built-ins are allowed, so that a tag can select them for tournaments.
        options: The changes to make.

    Returns:
        The edited entrants.

    Raises:
        UsageError: If a change is invalid. Nothing is changed then.
    """
    note, untags = options["note"], as_names(options["untag"])
    if note is not None and len(note) > MAX_NOTE_LENGTH:
        raise UsageError(f"a note may have at most {MAX_NOTE_LENGTH:,} characters, not {len(note):,}")
    if entrants.UNKNOWN in names:
        raise UsageError(f"{entrants.UNKNOWN!r} stands for every unnamed player, and cannot be edited")
    if options["no_parent"] and options["parent"]:
        raise UsageError(f"give {option('parent')} or {option('no_parent', True)}, not both")
    attributes = _attributes_to_set(options["set"])
    with store.transaction():
        chosen = [entrants.find(store, name) or roster.look_up(store, name).entrant for name in names]
        if absent := [tag for tag in untags if not any(tag in (entrant.tags or ()) for entrant in chosen)]:
            raise UsageError(f"{listed([*map(repr, names)], 3)} {'have' if names[1:] else 'has'} no tag {absent[0]!r}")
        if any(options.get(key) is not None for key in ("run", "generation", "step", "parent")):
            _check_not_variants(chosen)
        for entrant in (with_given_lineage(store, each, options, options["generation"]) for each in chosen):
            entrant = _with_attributes(entrant, attributes)
            if options["no_parent"]:
                entrant = replace(entrant, parent_identity=None, parent_is_guess=False).with_given("parent")
            kept = tuple(tag for tag in entrant.tags or () if tag not in untags)
            text = entrant.note if note is None else printable(" ".join(note.split())) or None
            entrants.save(store, replace(entrant, note=text, tags=kept or None))
            if options["generation"] is not None:
                roster.set_generation(store, entrant.name, options["generation"])
        if any(options.get(key) is not None for key in ("run", "generation", "step")):
            check_positions_are_free(store, [entrant.name for entrant in chosen])
            runs.forget_empty(store)
    return [player for player in list_players(store, with_builtins=True) if player.name in names]


def _check_not_variants(chosen: list[Entrant]) -> None:
    if variant := next((entrant.name for entrant in chosen if entrant.is_variant), None):
        raise UsageError(
            f"{variant!r} is a variant of another entrant, so it cannot have its own run, generation, step or"
            " parent; edit the original entrant"
        )


def _attributes_to_set(
    given: str | Sequence[str] | Mapping[str, AttributeValue | None],
) -> dict[str, AttributeValue | None]:
    """Parse and validate `--set` as a mapping from attribute name to value. A value of None removes the attribute."""
    if isinstance(given, Mapping):
        changes = dict(given)
    else:
        pairs = [text.partition("=") for text in as_names(given)]
        if wrong := ["".join(parts) for parts in pairs if not parts[0] or not parts[1]]:
            raise UsageError(f"{option('set')} takes KEY=VALUE, not {wrong[0]!r}")
        changes = {key.strip(): attribute_value(text.strip()) if text.strip() else None for key, _, text in pairs}
    for key, value in changes.items():
        if key in RESERVED_ATTRIBUTES:
            raise UsageError(f"{key!r} is not an attribute; set it with {option(key)}")
        if not key.isprintable() or not 0 < len(key) <= MAX_TEXT_LENGTH or len(str(value)) > MAX_TEXT_LENGTH:
            raise UsageError(f"attribute names and values must be printable text of up to {MAX_TEXT_LENGTH} characters")
        if isinstance(value, float) and not math.isfinite(value):
            raise UsageError(f"the attribute {key!r} must be a finite number, not {value}")
    return changes


def _with_attributes(entrant: Entrant, changes: Mapping[str, AttributeValue | None]) -> Entrant:
    merged = {**(entrant.attributes or {}), **changes}
    attributes = {key: value for key, value in merged.items() if value is not None}
    return replace(entrant, attributes=attributes or None).with_given(*(f"attribute:{key}" for key in changes))
