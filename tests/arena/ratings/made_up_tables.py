"""Building tables from counts of results."""

import gzip
import json
from itertools import pairwise

import numpy as np

from arena.ratings.fit.model import Games
from arena.ratings.tables.table import RatingTable


def table_of(rows, **options):
    """Rows of Doctor, Plague, and Doctor's wins, losses and any draws, each game on a set-up of its own."""
    names = sorted({name for row in rows for name in row[:2]})
    index = {name: number for number, name in enumerate(names)}
    cells = [(index[d], index[p], s, n) for d, p, *counts in rows for s, n in zip((1, 0, 0.5), counts, strict=False)]
    *columns, counts = map(np.array, zip(*cells, strict=True))
    doctor, plague, score = (np.repeat(column, counts) for column in columns)
    return RatingTable(names, Games(len(names), doctor, plague, score * 1.0, np.arange(len(score))), **options)


def match(first, second, wins, losses):
    """The rows of a match in which `first` has these wins and losses on each side."""
    return [(first, second, wins, losses), (second, first, losses, wins)]


def chain(generations, wins, losses):
    """Generations g0, g1 and so on, each of which plays only the one before."""
    return [row for number in range(1, generations) for row in match(f"g{number}", f"g{number - 1}", wins, losses)]


def rows_of(table):
    return {row.name: row for row in table.rows}


def go_list(shared):
    """A real list's games, its anchor, and its published ratings from that anchor."""
    data = json.loads(gzip.decompress((shared / "ratings/go-ai-ratings.json.gz").read_bytes()))
    return data["rows"], data["anchor"], {name: elo - data["anchor_elo"] for name, elo in data["published"].items()}


def agreement(ratings, truth):
    """The slope of the ratings on the truth, and the share of intervals that hold the truth."""
    names = [name for name in truth if ratings.get(name)]
    slope = np.polyfit([truth[name] for name in names], [ratings[name].elo for name in names], 1)[0]
    return slope, np.mean([ratings[name].low - 1e-6 <= truth[name] <= ratings[name].high + 1e-6 for name in names])


def leads(table):
    """How far each row is above the next in its group."""
    return [table.difference(a.name, b.name).rating() for a, b in pairwise(table.rows) if a.group == b.group]
