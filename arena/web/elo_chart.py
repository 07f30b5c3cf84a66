"""The chart of the ratings: a line with its band for each run, and the built-ins as level lines."""

from collections import Counter
from dataclasses import replace

from arena.base.text import listed
from arena.ratings.conclusions import Conclusions
from arena.ratings.estimates import Rating
from arena.ratings.generations import Generation, elo_of, generations_of, rows_by_run
from arena.ratings.standings import Standings
from arena.ratings.table import Row
from arena.web.charts import MAX_POINTS, MAX_SERIES, Chart, Level, Point, Series
from records.entrants import EntrantKind

_MAX_LEVELS, _MAX_LABELS, _MAX_CHECKPOINTS = 6, 12, 2000


def elo_chart(standings: Standings) -> Chart:
    """By generation where there are any, and else by rank. Only the first group can share a scale."""
    table, shown = standings.table, [row for row in standings.rows if row.group == standings.rows[0].group]
    names = {row.name for row in shown[:_MAX_CHECKPOINTS]}
    rows = [row for row in generations_of(table, standings.lineages) if row.name in names]
    zero = f"{table.anchor} at {table.pins.get(table.anchor, 0):g}" if table.anchor else "the mean at 0"
    if not rows:
        points = [_ranked_point(rank, row, len(shown)) for rank, row in enumerate(shown[:MAX_POINTS], 1)]
        return Chart("Rank", f"Elo, with {zero}", [Series("", 0, points, "none")], caption="Bars are 95% intervals.")
    every_run = rows_by_run(rows).values()
    strongest = sorted(every_run, key=lambda own: -max(map(elo_of, own)))[:MAX_SERIES]
    runs = [own for own in every_run if own in strongest]
    is_by_generation = any(row.generation is not None for row in rows)
    is_labelled = sum(row.flag == "regression" for row in rows) <= _MAX_LABELS
    best = max(rows, key=elo_of)
    series = [_series(colour, own, is_by_generation, best, is_labelled) for colour, own in enumerate(runs)]
    levels, off_the_chart = _levels(standings, [row for row in shown if row.name not in standings.lineages], rows)
    caption = ["Bands are 95% intervals."]
    if any(row.flag == "regression" for row in rows):
        caption.append("▼ marks a checkpoint that is surely weaker than the one before.")
    if len(runs) > 1 and shown[0].group == 1:
        caption.append(Conclusions(table, rows).best_run())
    if len(every_run) > len(runs):
        caption.append(f"These are the {len(runs)} strongest of {len(every_run)} runs.")
    if off_the_chart:
        caption.append(f"Off the chart: {listed(off_the_chart, 5)}.")
    return Chart("Generation" if is_by_generation else "Step", f"Elo, with {zero}", series, levels, " ".join(caption))


def _series(colour: int, rows: list[Generation], is_by_generation: bool, best: Generation, is_labelled: bool) -> Series:
    points = []
    for row, x in zip(rows, _positions(rows, is_by_generation), strict=True):
        assert row.rating is not None
        title = _title(row.name, row.rating)
        if row.chance_better is not None:
            title += f"; {row.chance_better:.0%} likely to be better than {row.previous}"
        point = Point(x, row.rating.elo, *_ends(row.rating), title, row.name)
        if row is best:
            point = replace(point, mark="best", label="best")
        elif row.flag == "regression":
            point = replace(point, mark="regression", label="regression" if is_labelled else "")
        points.append(point)
    return Series(rows[0].run or "", colour, points, has_band=len(points) > 1)


def _positions(rows: list[Generation], is_by_generation: bool) -> list[float]:
    """A generation's steps are spread over the unit before it, so that its last one stands at its number."""
    if not is_by_generation and all(row.step is not None for row in rows):
        return [row.step or 0 for row in rows]
    if all(row.generation is None for row in rows):
        return list(range(len(rows)))
    total, seen, positions = Counter(row.generation for row in rows), Counter[int | None](), []
    for row in rows:
        seen[row.generation] += 1
        positions.append((row.generation or 0) - 1 + seen[row.generation] / total[row.generation])
    return positions


def _levels(standings: Standings, others: list[Row], rows: list[Generation]) -> tuple[list[Level], list[str]]:
    """The lines of those who belong to no run, and the names of any so far off that they would squeeze the runs."""
    low, high = min(map(elo_of, rows)), max(map(elo_of, rows))
    reach, entrants = max((high - low) / 2, 300), standings.entrants
    others = [row for row in others if not entrants[row.name].is_variant]
    others.sort(key=lambda row: entrants[row.name].kind is not EntrantKind.BUILTIN)
    near = [row for row in others if low - reach <= row.rating.elo <= high + reach]
    far = [f"{row.name} at {row.rating.elo:.0f}" for row in others if row not in near]
    near = sorted(near[:_MAX_LEVELS], key=lambda row: -row.rating.elo)
    return [Level(row.name, row.rating.elo, _title(row.name, row.rating)) for row in near], far


def _ranked_point(rank: int, row: Row, count: int) -> Point:
    label = row.name if count <= _MAX_LABELS else ""
    return Point(rank, row.rating.elo, *_ends(row.rating), _title(row.name, row.rating), row.name, label=label)


def _title(name: str, rating: Rating) -> str:
    return f"{name}: {rating.elo:.0f} {rating.spread}"


def _ends(rating: Rating) -> tuple[float, float]:
    """After a sweep, an end that the games do not give is not drawn."""
    return (
        rating.elo if rating.bound in ("upper", "neither") else rating.low,
        rating.elo if rating.bound in ("lower", "neither") else rating.high,
    )
