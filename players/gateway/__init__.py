"""The gateway, which lets players written for PathogenEngine, the game's reference implementation, join a tournament.

It translates PathogenEngine's TCP protocol, which sends one byte per action, into messages for the referee.
"""
