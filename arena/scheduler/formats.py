"""The forms of tournament: round-robin, gauntlet, and playing to a target error."""

from itertools import combinations

from arena.cli.output import plural, say, warn
from arena.execution.schedule import Pairing
from arena.execution.worker_pool import MAX_ENTRANTS
from arena.scheduler.fixtures import missing_fixtures
from arena.scheduler.session import Session
from records import games


def pairings_of(names: list[str], gauntlet: str | None = None) -> list[Pairing]:
    """In blocks, so that a process needs only a few networks loaded at a time."""
    block = {name: place // (MAX_ENTRANTS // 2) for place, name in enumerate(names)}
    pairings = (pairing for pairing in combinations(names, 2) if gauntlet is None or gauntlet in pairing)
    return sorted(pairings, key=lambda pairing: (block[pairing[0]], block[pairing[1]]))


def play_pairs(session: Session, pairings: list[Pairing], pairs: int) -> None:
    say_if_reused(session, pairs)
    session.play(missing_fixtures(session.store, session.tournament, dict.fromkeys(pairings, pairs)))


def say_if_reused(session: Session, pairs: int) -> None:
    setups = session.tournament.setups
    if setups and len(setups) < pairs:
        say(f"With {plural(len(setups), 'set-up')} for {plural(pairs, 'pair')}, they are reused with new seeds.")


def play_to_target(
    session: Session, pairings: list[Pairing], target: float, cap: int, anchor: str | None = None
) -> bool:
    """Returns whether every interval came within the target."""
    from arena.ratings import planning
    from arena.ratings.standings import NoGames, Scope, standings

    store, tournament, names = session.store, session.tournament, list(session.contenders)
    say_if_reused(session, cap)
    pairs = {pairing: min(games.pairs_begun(store, tournament.name, *pairing), cap) for pairing in pairings}
    plan = pairs | {
        pairing: max(pairs[pairing], min(n, cap)) for pairing, n in planning.first_round(names, pairings).items()
    }
    detail = f"aiming at ±{target:g}"
    while plan:
        pairs |= plan
        session.play(missing_fixtures(store, tournament, plan), enough=bool, detail=detail.__str__)
        pairs = {pairing: count for pairing, count in pairs.items() if set(pairing).isdisjoint(session.withdrawn)}
        remaining = tuple(name for name in names if name not in session.withdrawn)
        try:
            table = standings(store, Scope((tournament.name,), players=remaining), anchor=anchor).table
        except NoGames:
            return False
        beyond = planning.out_of_reach(table)
        widest = max((row.rating.margin for row in table.rows if row.name not in beyond), default=0.0)
        detail = f"widest ±{widest:.0f}, aiming at ±{target:g}"
        plan = planning.next_round(table, pairs, target, cap)
    if beyond:
        warn(f"no interval can be found for {', '.join(beyond)}, with only wins or only losses")
    if widest > target:
        warn(f"stopped at the cap of {plural(cap, 'pair')} for each pairing, with the widest interval at ±{widest:.0f}")
    return widest <= target and not beyond
