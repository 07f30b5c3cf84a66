from .game import HumanGame as HumanGame, open_game as open_game
from .players import SECOND_PERSON as SECOND_PERSON, choose_players as choose_players
