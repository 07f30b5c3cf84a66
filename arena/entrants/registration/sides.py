"""Registration of a combined player, for which one existing player takes the Doctor side and another takes Plague."""

from arena.base.errors import UsageError
from arena.entrants import roster
from arena.entrants.lineage.given import check_positions_are_free, with_given_lineage
from arena.entrants.options import RegisterOptions
from arena.entrants.registration.known import update_known_entrant
from arena.entrants.registration.names import check_free_name, claim_name, names_known_only_from_records
from arena.entrants.registration.programs import check_no_checkpoint_options
from arena.entrants.registration.result import Registration
from arena.entrants.renaming import rename_entrant
from players.agents.builtins import original
from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind, free_name
from records.transfer.identities import derived_identity


def register_sides(store: Store, doctor: str, plague: str, options: RegisterOptions) -> Registration:
    """Register an entrant that plays with a different network or built-in on each side.

    Args:
        store: The database.
        doctor: The name of the entrant that plays its games as Doctor.
        plague: The name of the entrant that plays its games as Plague.
        options: The registration options. The default name is `DOCTOR+PLAGUE`.

    Returns:
        The combined entrant, which may have been registered already.

    Raises:
        UsageError: If a side is not a single network or built-in, or an option applies only to checkpoints.
    """
    check_no_checkpoint_options(options)
    notes: list[str] = []
    with store.transaction():
        sides = _identity_of(store, doctor), _identity_of(store, plague)
        identity = derived_identity("sides", *sides)
        known = entrants.with_identity(store, identity)
        is_new = known is None or known.kind is not EntrantKind.SIDES
        if known is None or is_new:
            usual = free_name(f"{original(doctor)}+{original(plague)}", names_known_only_from_records(store))
            name = options["name"] or (known.name if known else check_free_name(usual))
            if known and name != known.name:  # The pair is known from imported games, which follow it to its name.
                rename_entrant(store, known.name, name)
            new = Entrant(name, EntrantKind.SIDES, options["generation"], sides=sides, identity=identity)
            entrant = entrants.save(store, with_given_lineage(store, claim_name(store, new, notes), options, None))
        else:
            entrant = update_known_entrant(store, known, options, notes)
        check_positions_are_free(store, [entrant.name])
    return Registration.of(entrant, is_new, f"{doctor} as Doctor, and {plague} as Plague", notes)


def _identity_of(store: Store, name: str) -> str:
    resolved = roster.look_up(store, original(name))
    if not resolved.is_hosted or resolved.entrant.sides:
        raise UsageError(f"{name!r} cannot play a side; each side must be one network or built-in")
    return resolved.entrant.identity
