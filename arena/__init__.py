"""The `arena` command: scheduling, supervision, ratings, and everything shown to people.

Its interface is the command line and the database. None of its Python names is public.
"""

__all__: list[str] = []
