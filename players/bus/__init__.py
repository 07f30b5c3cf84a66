"""The player's side of the *bus*, the referee's ZeroMQ socket: the connection, and the loop that plays
games over it.
"""
