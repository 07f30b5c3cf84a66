"""Changing what is said about an entrant. None of it changes how the entrant plays."""

from collections.abc import Sequence

from msgspec.structs import replace

from arena.base.errors import UsageError, wrong_usage
from arena.entrants import roster
from arena.entrants.roster import PlayerInfo
from records import entrants
from records.files import printable
from records.store import Store

MAX_NOTE_LENGTH = 2000


def edit_entrant(
    store: Store, name: str, generation: int | None, note: str | None, tags: Sequence[str], untags: Sequence[str]
) -> PlayerInfo:
    """An empty note removes the note. A built-in can be edited too, so that a tag can bring it into tournaments."""
    if note is not None and len(note) > MAX_NOTE_LENGTH:
        raise UsageError(f"a note may have {MAX_NOTE_LENGTH:,} characters, not {len(note):,}")
    with wrong_usage():
        tags = [entrants.check_name(tag, "a tag") for tag in tags]
    with store.transaction():
        if name == entrants.UNKNOWN:
            raise UsageError(f"{name!r} stands for every unnamed player, and cannot be edited")
        entrant = entrants.find(store, name) or roster.resolve(store, name).entrant
        if absent := [tag for tag in untags if tag not in (entrant.tags or ())]:
            raise UsageError(f"{name!r} has no tag {absent[0]!r}")
        kept = tuple(tag for tag in dict.fromkeys([*(entrant.tags or ()), *tags]) if tag not in untags)
        text = entrant.note if note is None else printable(" ".join(note.split())) or None
        entrants.save(store, replace(entrant, note=text, tags=kept or None))
        if generation is not None:
            roster.set_generation(store, name, generation)
    return roster.list_players(store, with_builtins=True, only=name)[0]
