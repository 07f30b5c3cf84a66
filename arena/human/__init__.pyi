from .game import HumanGame as HumanGame, choose_players as choose_players, open_game as open_game
