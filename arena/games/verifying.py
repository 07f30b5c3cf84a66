"""Verification of stored games: checking each against the rules, and replaying a sample with the same entrants."""

import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

from arena.base.context import Context
from arena.base.events import Emit, Notice, ProgressReporter
from arena.base.results import Result
from arena.base.text import plural
from arena.entrants import roster
from arena.entrants.kinds import kind_of
from arena.execution.devices import find_devices
from arena.execution.schedule import Fixture, Schedule
from arena.execution.types import played_on
from arena.execution.unstored import play_unstored
from arena.scheduler.fixtures import fixture_of
from records import SgfError, read_sgf
from records.db import entrants, game_writer, games, tournaments
from records.db.database import Store
from records.db.games import StoredGame
from records.db.models import networks_without_weights
from referee.support.errors import ArenaError
from referee.support.suggestions import option


@dataclass(frozen=True)
class GameProblem(Result):
    """One problem that verification found.

    Attributes:
        id: The id of the affected game, or None if the problem is with a network's stored weights.
        problem: A description of what is wrong.
    """

    id: int | None
    problem: str


@dataclass(frozen=True)
class VerifyResult(Result):
    """The result of verifying stored games.

    Attributes:
        checked: The number of games whose records were checked against the rules.
        replayed: The number of those games that their entrants also played again, to confirm the same moves.
        problems: The problems that were found. Empty if all is well.
        inconclusive: The ids of GPU games whose replay differed. GPU rounding alone can cause this, so these do not
            count as problems.
    """

    checked: int
    replayed: int
    problems: list[GameProblem]
    inconclusive: list[int]


def verify_games(context: Context, which: games.Filter, replay: int) -> VerifyResult:
    """Check the selected games against the rules, replay a sample of them, and check all stored network weights.

    Args:
        context: The call's database, event handler and execution options.
        which: Selects the games.
        replay: The most games to play again with the same entrants and seeds. They are chosen at random.
    """
    store, emit = context.store, context.emit
    total, problems = games.count(store, which), {}
    with ProgressReporter(emit, "verify") as progress:
        for done, game in enumerate(games.select(store, which), 1):
            if problem := _check_record(game):
                problems[game.id] = problem
            progress.update(done, total)
    chosen = [game for game in _pick_fixtures(store, which, replay) if game.id not in problems] if replay else []
    chosen, replayed, inconclusive = _with_working_players(store, chosen, problems), 0, []
    chosen = _with_reproducible_rounding(context, chosen)
    for stored_device in dict.fromkeys(_kind_of_device(game.device) for game in chosen):
        batch = [game for game in chosen if _kind_of_device(game.device) == stored_device]
        try:
            device = _device_for(stored_device, context.settings["device"], emit)
        except ArenaError as error:
            why = f"their networks ran on {stored_device}, and other devices round differently ({error})"
            emit(Notice(f"{plural(len(batch), 'game')} cannot be played again: {why}", logging.WARNING))
            continue
        for game, history in _replay(context.with_settings(device=device), batch):
            if history is None:
                problems[game.id] = "its replay could not be completed"
            elif (ply := _first_difference(game, history)) is None:
                continue
            elif _ran_on_a_gpu(game):
                inconclusive.append(game.id)
            else:
                problems[game.id] = f"when played again, the game differs from ply {ply} on"
        replayed += len(batch)
    if inconclusive:
        why = "a GPU's rounding changes with the card, the driver and the batch"
        emit(Notice(f"{plural(len(inconclusive), 'game')} differed when played again. This is not an error: {why}."))
    remedy = "register its checkpoint again to restore them"
    lost = [
        f"the stored weights of {name} are missing or altered; {remedy}" for name in networks_without_weights(store)
    ]
    found = [*(GameProblem(None, text) for text in lost), *(GameProblem(*item) for item in sorted(problems.items()))]
    return VerifyResult(total, replayed, found, sorted(inconclusive))


def _with_reproducible_rounding(context: Context, chosen: list[StoredGame]) -> list[StoredGame]:
    """Drop the games that cannot be reproduced here, because their networks were evaluated with different rounding.

    CPU rounding depends on the release, the numerical library and the processor. Games played on a GPU are always kept.
    """
    resolved = roster.resolve_all(context.store, {name for game in chosen for name in (game.doctor, game.plague)})
    kept = [
        game
        for game in chosen
        if _ran_on_a_gpu(game)
        or game.arithmetic == played_on((resolved[name], "cpu") for name in (game.doctor, game.plague)).arithmetic
    ]
    if others := len(chosen) - len(kept):
        why = "their networks were evaluated by a different release, library or CPU, which rounds differently"
        context.emit(Notice(f"{plural(others, 'game')} passed the rules check, but could not be replayed: {why}."))
    return kept


def _with_working_players(store: Store, chosen: list[StoredGame], problems: dict[int, str]) -> list[StoredGame]:
    """Return the games whose entrants can both still play.

    Every other game, for example one whose network has lost its weights, gets an entry in `problems`.
    """
    for name in sorted({name for game in chosen for name in (game.doctor, game.plague)}):
        try:
            roster.look_up(store, name)
        except ArenaError as error:
            problems |= {g.id: f"it cannot be played again: {error}" for g in chosen if name in (g.doctor, g.plague)}
    return [game for game in chosen if game.id not in problems]


def _kind_of_device(device: str | None) -> str | None:
    """Return a device's type without its index, such as `cuda` for `cuda:1`."""
    return device and device.partition(":")[0]


def _ran_on_a_gpu(game: StoredGame) -> bool:
    return _kind_of_device(game.device) not in (None, "cpu")


def _device_for(stored: str | None, asked: str, emit: Emit) -> str:
    """Choose the device on which to replay a game.

    Args:
        stored: The type of device on which the game was played, or None if none was recorded.
        asked: The user's `--device` option.
        emit: Receives any notices from looking for the device.

    Raises:
        ArenaError: If the game needs a GPU, and the user asked for the CPU or the GPU is not available.
    """
    if stored is None:
        return asked
    if stored == "cpu":
        return stored
    if asked == "cpu":
        raise ArenaError(f"{option('device', asked)} was given")
    device = stored if asked == "auto" else asked
    find_devices(device, emit)
    return device


def _check_record(game: StoredGame) -> str | None:
    """Check a stored game's SGF against the rules and its database row. Return the first problem, or None."""
    try:
        record, *others = read_sgf(game.sgf)
    except SgfError as error:
        return f"its SGF is not valid: {error}"
    outcome = record.outcome
    facts = {
        "Doctor": (game.doctor, record.doctor.name),
        "Plague": (game.plague, record.plague.name),
        "winner": (game.winner, outcome and outcome.winner),
        "reason": (game.reason, outcome and outcome.reason),
        "number of turns": (game.turns, record.turns),
    }
    for what, (stored, replayed) in facts.items():
        if stored != replayed:
            return f"its {what} is stored as {stored}, but its SGF gives {replayed}"
    if others or game_writer.play_key(record) != game.play_key:
        return "the actions in its SGF differ from those that were originally stored"
    return None


def _pick_fixtures(store: Store, which: games.Filter, count: int) -> list[StoredGame]:
    """Return a random sample of up to `count` games that can be reproduced.

    These are the scheduled games between built-ins and networks, whose moves depend only on their seeds.
    """
    hosted = {entrant.name for entrant in entrants.everyone(store) if kind_of(entrant).is_hosted}
    stored = games.select(store, which, with_sgf=False)
    ids = [game.id for game in stored if game.number is not None and {game.doctor, game.plague} <= hosted]
    return [games.get(store, game) for game in random.Random().sample(ids, min(count, len(ids)))]


def _replay(context: Context, chosen: list[StoredGame]) -> Iterator[tuple[StoredGame, bytes | None]]:
    """Have the same entrants play the games again, from the same positions and seeds, without storing the results.

    Yields:
        Each stored game with the actions of its replay, or with None if the replay could not be completed.
    """
    store, waiting = context.store, dict[Fixture, list[StoredGame]]()
    resolved = roster.resolve_all(store, {name for game in chosen for name in (game.doctor, game.plague)})
    for game in chosen:
        tournament = tournaments.find(store, game.tournament)
        assert tournament is not None and game.number is not None
        fixture = fixture_of(tournament, resolved[game.doctor], resolved[game.plague], game.number)
        # The seats' seeds came from the tournament's and from their names then, which may have changed since.
        is_same_seed = read_sgf(game.sgf)[0].seed == tournament.seed
        if is_same_seed and game.doctor_seed is not None and game.plague_seed is not None:
            fixture = replace(fixture, seat_seeds=(game.doctor_seed, game.plague_seed))
        waiting.setdefault(fixture, []).append(game)
    for played in play_unstored(context, resolved, Schedule(waiting)):
        yield from ((game, played.ended.history) for game in waiting.pop(played.fixture))
    yield from ((game, None) for unplayed in waiting.values() for game in unplayed)


def _first_difference(game: StoredGame, history: bytes) -> int | None:
    """Return the first ply at which `history` differs from the stored game's actions, or None if they are equal."""
    stored = read_sgf(game.sgf)[0].history
    if stored == history:
        return None
    return next(
        (ply for ply, (old, new) in enumerate(zip(stored, history, strict=False)) if old != new),
        min(len(stored), len(history)),
    )
