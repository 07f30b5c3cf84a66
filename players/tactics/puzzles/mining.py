"""Mining puzzles from games, and building a suite that is balanced across puzzle categories."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from itertools import count, islice

from players.tactics.actions import turn_starts
from players.tactics.alphabeta import best_turn
from players.tactics.puzzles.puzzle import MAX_PUZZLE_TURNS, Puzzle, PuzzleKind
from players.tactics.sampling import draw, random_turn
from players.tactics.solver import Answer, find_defence, find_win, list_defences
from referee import ArenaError, Game, Side, random_setup
from referee.types import SIDES, Position

Category = tuple[PuzzleKind, int, Side]
CATEGORIES: tuple[Category, ...] = tuple(
    (kind, turns, side)
    for kind, most in ((PuzzleKind.WIN, MAX_PUZZLE_TURNS), (PuzzleKind.DEFENCE, MAX_PUZZLE_TURNS - 1))
    for turns in range(1, most + 1)
    for side in SIDES
)
"""The puzzle categories, as (kind, number of turns, side to move). A suite is split evenly among them."""

MAX_PER_GAME = 2
MAX_DEFENCES = 3
"""The maximum number of distinct positions that the correct answers to a defence puzzle may lead to."""
RANDOM_TRIES, MAX_RANDOM_SUCCESSES = 20, 4
"""A puzzle is rejected as too easy if more than `MAX_RANDOM_SUCCESSES` of `RANDOM_TRIES` random turns solve it."""
SOLVER_NODES = 300_000
"""The solver's node budget per query. A position that needs more is skipped."""
FRESH_GAME_NODES = (100, 300, 1000, 3000, 10_000)


def find_puzzle(game: Game, wanted: Collection[Category] = CATEGORIES) -> Puzzle | None:
    """Return the puzzle that a position poses, or None if it poses no suitable puzzle in a `wanted` category.

    The game must be at the start of a turn.
    """
    win = find_win(game, MAX_PUZZLE_TURNS, SOLVER_NODES)
    side, position = game.to_move, Position(game.tiles, game.history)
    assert side is not None
    puzzle = None
    if win.answer is Answer.FOUND and (PuzzleKind.WIN, win.turns, side) in wanted:
        puzzle = Puzzle(position, PuzzleKind.WIN, win.turns, side, win.actions)
    elif win.answer is Answer.NONE and any(
        (PuzzleKind.DEFENCE, turns, side) in wanted for turns in range(MAX_PUZZLE_TURNS)
    ):
        for turns in range(1, MAX_PUZZLE_TURNS):
            defences = list_defences(game, turns, MAX_DEFENCES + 1, SOLVER_NODES)
            if not defences:
                return None
            if len(defences) <= MAX_DEFENCES:
                if (PuzzleKind.DEFENCE, turns, side) not in wanted:
                    return None
                # Reject the position if every defence only delays the loss by one turn.
                lasting = find_defence(game, turns + 1, SOLVER_NODES)
                if lasting.answer is Answer.FOUND:
                    puzzle = Puzzle(position, PuzzleKind.DEFENCE, turns, side, lasting.actions)
                break
    return None if puzzle is None or _is_easy(puzzle, game) else puzzle


def find_puzzles(game: Game, wanted: Collection[Category] = CATEGORIES) -> list[Puzzle]:
    """Return all puzzles of the `wanted` categories in a game, in the order of play. The game may be unfinished."""
    return [puzzle for start in turn_starts(game) if (puzzle := find_puzzle(start, wanted))]


def fresh_game(seed: int, number: int) -> Game:
    """Play a game to mine for puzzles, between alpha-beta players of random strengths on a random set-up.

    About one turn in ten is random. The game is determined by `seed` and `number`.
    """
    setup = random_setup(seed, number)
    game, key = Game(setup.tiles, setup.history), draw(2**62, seed, number)
    while not game.is_over:
        nodes = FRESH_GAME_NODES[draw(len(FRESH_GAME_NODES), key, "strength", game.turn % 2)]
        is_random = draw(10, key, game.turn) == 0
        game = game.after_move(bytes(random_turn(game, key) if is_random else best_turn(game, key, nodes).actions))
    return game


def mine_suite(
    size: int, seed: int = 0, games: Iterable[Game] | None = None, on_game: Callable[[int], None] = lambda _found: None
) -> list[Puzzle]:
    """Mine a suite of distinct puzzles, split evenly among `CATEGORIES`, with at most `MAX_PER_GAME` from each game.

    Args:
        size: The number of puzzles wanted.
        seed: The seed of the games that are generated if `games` is None.
        games: The games to mine. If None, games are generated with `fresh_game` until the suite is full.
        on_game: Called after each game with the number of puzzles found so far.

    Returns:
        `size` puzzles, or fewer if `games` runs out.

    Raises:
        ArenaError: If `size` is less than 1.
    """
    if size < 1:
        raise ArenaError(f"a suite must have at least 1 puzzle, not {size}")
    each, spare = divmod(size, len(CATEGORIES))
    missing = +Counter({category: each + (k < spare) for k, category in enumerate(CATEGORIES)})
    suite: dict[bytes, Puzzle] = {}
    for game in (fresh_game(seed, number) for number in count()) if games is None else games:
        found = sorted(find_puzzles(game, missing), key=lambda puzzle: -missing[_category(puzzle)])
        taken: set[Category] = set()
        for puzzle in found:
            category, state = _category(puzzle), puzzle.game().state().tobytes()
            if len(taken) < MAX_PER_GAME and category not in taken and state not in suite:
                suite[state] = puzzle
                taken.add(category)
        missing -= Counter(taken)
        on_game(len(suite))
        if not missing:
            break
    return list(suite.values())


def _category(puzzle: Puzzle) -> Category:
    return puzzle.kind, puzzle.turns, puzzle.side


def _is_easy(puzzle: Puzzle, game: Game) -> bool:
    """Return whether more than `MAX_RANDOM_SUCCESSES` of `RANDOM_TRIES` random turns solve the puzzle."""
    successes = (seed for seed in range(RANDOM_TRIES) if puzzle.is_solved_by(random_turn(game, seed)))
    return len(list(islice(successes, MAX_RANDOM_SUCCESSES + 1))) > MAX_RANDOM_SUCCESSES
