"""JIT warm-up for the rules."""

from referee.game import Game, random_setup


def warm_up() -> Game:
    """Call the kernels that `Game` uses, so that numba compiles or loads them, and return a game at turn 1."""
    setup = random_setup(0)
    game = Game(setup.tiles, setup.history)
    game.legal_actions()
    game.observation()
    return game
