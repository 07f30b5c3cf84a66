"""The referee process, which holds the games in progress and checks every move.

Players talk to it over a ZeroMQ socket (`protocol`). The scheduler, the parent process that decides which games to
play, controls it over a private pipe (`control`). `judge` handles the messages of both.
"""
