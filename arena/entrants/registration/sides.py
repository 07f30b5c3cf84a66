"""Making one entrant of two: one plays its games as Doctor, and the other its games as Plague."""

from arena.base.errors import UsageError
from arena.entrants import roster
from arena.entrants.lineage.given import check_positions_are_free, with_given_lineage
from arena.entrants.options import RegisterOptions
from arena.entrants.registration.names import check_free_name, claim_name, names_known_only_from_records
from arena.entrants.registration.programs import check_no_checkpoint_options
from arena.entrants.registration.result import Registration
from players.agents.builtins import original
from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.naming import free_name
from records.transfer.identities import derived_identity


def register_sides(store: Store, doctor: str, plague: str, options: RegisterOptions) -> Registration:
    check_no_checkpoint_options(options)
    notes: list[str] = []
    with store.transaction():
        sides = _identity_of(store, doctor), _identity_of(store, plague)
        identity = derived_identity("sides", *sides)
        known = entrants.with_identity(store, identity)
        is_new = known is None or known.kind is not EntrantKind.SIDES
        if known is None or is_new:
            usual = free_name(f"{original(doctor)}+{original(plague)}", names_known_only_from_records(store))
            name = known.name if known else check_free_name(options["name"] or usual)
            new = Entrant(name, EntrantKind.SIDES, options["generation"], sides=sides, identity=identity)
            known = claim_name(store, new, notes)
        entrant = entrants.save(store, with_given_lineage(store, known, options, None))
        check_positions_are_free(store, [entrant.name])
    return Registration.of(entrant, is_new, f"{doctor} as Doctor, and {plague} as Plague", notes)


def _identity_of(store: Store, name: str) -> str:
    resolved = roster.look_up(store, original(name))
    if not resolved.is_hosted or resolved.entrant.sides:
        raise UsageError(f"a side is played by one network or built-in, which {name!r} is not")
    return resolved.entrant.identity
