"""Changing what is said about an entrant. None of it changes how the entrant plays."""

from collections.abc import Sequence

from msgspec.structs import replace

from arena.base.errors import UsageError
from arena.base.option_types import as_names
from arena.base.text import listed
from arena.entrants import roster
from arena.entrants.listing import PlayerInfo, list_players
from arena.entrants.placing import with_given_lineage
from arena.housekeeping.options import EditOptions
from records import entrants
from records.files import printable
from records.store import Store

MAX_NOTE_LENGTH = 2000


def edit_entrants(store: Store, names: Sequence[str], options: EditOptions) -> list[PlayerInfo]:
    """Change all these entrants, or none. A built-in can be edited too, so that a tag can bring it into tournaments."""
    note, untags = options["note"], as_names(options["untag"])
    if note is not None and len(note) > MAX_NOTE_LENGTH:
        raise UsageError(f"a note may have {MAX_NOTE_LENGTH:,} characters, not {len(note):,}")
    if entrants.UNKNOWN in names:
        raise UsageError(f"{entrants.UNKNOWN!r} stands for every unnamed player, and cannot be edited")
    with store.transaction():
        chosen = [entrants.find(store, name) or roster.look_up(store, name).entrant for name in names]
        if absent := [tag for tag in untags if not any(tag in (entrant.tags or ()) for entrant in chosen)]:
            raise UsageError(f"{listed([*map(repr, names)], 3)} {'have' if names[1:] else 'has'} no tag {absent[0]!r}")
        for entrant in (with_given_lineage(store, each, options) for each in chosen):
            kept = tuple(tag for tag in entrant.tags or () if tag not in untags)
            text = entrant.note if note is None else printable(" ".join(note.split())) or None
            entrants.save(store, replace(entrant, note=text, tags=kept or None))
            if options["generation"] is not None:
                roster.set_generation(store, entrant.name, options["generation"])
    return [player for player in list_players(store, with_builtins=True) if player.name in names]
