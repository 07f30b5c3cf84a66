"""Finding puzzles in games, and choosing an even suite from them."""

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
"""The groups of puzzles, by kind, number of turns and side. A suite has equally many of each."""

MAX_PER_GAME = 2
MAX_DEFENCES = 3
"""A defence puzzle has at most this many positions that defend."""
RANDOM_TRIES, MAX_RANDOM_SUCCESSES = 20, 4
"""A puzzle is left out if more than a fifth of these random turns solve it."""
SOLVER_NODES = 300_000
"""A position is passed over if one question about it takes more than this."""
FRESH_GAME_NODES = (100, 300, 1000, 3000, 10_000)


def find_puzzle(game: Game, wanted: Collection[Category] = CATEGORIES) -> Puzzle | None:
    """The puzzle that a position at the start of a turn makes, if it makes one of a `wanted` category."""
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
                # A defence that only delays the loss by a turn makes no puzzle.
                lasting = find_defence(game, turns + 1, SOLVER_NODES)
                if lasting.answer is Answer.FOUND:
                    puzzle = Puzzle(position, PuzzleKind.DEFENCE, turns, side, lasting.actions)
                break
    return None if puzzle is None or _is_easy(puzzle, game) else puzzle


def find_puzzles(game: Game, wanted: Collection[Category] = CATEGORIES) -> list[Puzzle]:
    """Every puzzle among the positions of a game, which need not be finished, in the order played."""
    return [puzzle for start in turn_starts(game) if (puzzle := find_puzzle(start, wanted))]


def fresh_game(seed: int, number: int) -> Game:
    """Game `number` of `seed`: alpha-beta players of drawn strengths on a dealt set-up, with some random turns."""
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
    """`size` puzzles, spread evenly over `CATEGORIES`, at most `MAX_PER_GAME` from a game and none twice.

    They come from `games`, and are fewer if those run out, or else from the fresh games of `seed`. `on_game` is told
    after each game how many have been found.
    """
    if size < 1:
        raise ArenaError(f"a suite has at least 1 puzzle, not {size}")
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
    successes = (seed for seed in range(RANDOM_TRIES) if puzzle.is_solved_by(random_turn(game, seed)))
    return len(list(islice(successes, MAX_RANDOM_SUCCESSES + 1))) > MAX_RANDOM_SUCCESSES
