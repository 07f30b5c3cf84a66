"""Playing exactly what was last asked of a tournament or match."""

from dataclasses import replace

from arena.errors import UsageError
from arena.events import Emit
from arena.execution.types import RunOptions
from arena.scheduler.formats import run_tournament
from arena.scheduler.match import run_match
from arena.scheduler.result import TournamentResult
from arena.scheduler.spec import TournamentSpec
from records import tournaments
from records.store import Store
from referee.runtime.wording import option


def resume(
    store: Store, spec: TournamentSpec, turn_time: float | None, options: RunOptions, emit: Emit
) -> TournamentResult:
    tournaments.id_of(store, spec.name)  # If there is none, this says which there are.
    stored = tournaments.find(store, spec.name)
    if stored is None or stored.plan is None:
        remedy = f"give its entrants and {option('pairs')} once more"
        raise UsageError(f"{spec.name!r} has no record of what was last asked of it; {remedy}")
    spec = replace(spec, is_match=stored.is_match, play_setup=spec.play_setup or stored.play_setup, sprt=stored.sprt)
    plan = replace(stored.plan, turn_time=turn_time or stored.plan.turn_time)
    return (run_match if stored.is_match else run_tournament)(store, spec, plan, options, emit)
