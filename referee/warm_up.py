"""Running each of the referee's kernels once, which compiles it or loads it from the cache."""

from referee.game import Game, random_setup


def warm_up() -> Game:
    setup = random_setup(0)
    game = Game(setup.tiles, setup.history)
    game.legal_actions()
    game.observation()
    return game
