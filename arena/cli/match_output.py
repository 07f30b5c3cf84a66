"""A match's result, for people and for programs."""

from dataclasses import asdict
from typing import Any

from arena.cli.output import percent, plural, show
from arena.cli.tables import Cell, show_table
from arena.ratings.sprt import Verdict, thresholds
from arena.scheduler.match import MatchResult

GATE_STATUS = {Verdict.BETTER: 0, Verdict.NOT_BETTER: 3, Verdict.UNDECIDED: 4}


def match_json(result: MatchResult) -> dict[str, Any]:
    test = result.test
    sprt = test.bounds and asdict(test.bounds) | dict(
        zip(("llr", "lower", "upper"), (test.ratio, *thresholds(test.bounds)), strict=True)
    )
    return {
        "score": result.score,
        "pairs": sum(test.counts),
        **asdict(result.rating),
        "verdict": result.verdict,
        "los": result.superiority,
        "pentanomial": test.counts,
        "sprt": sprt,
        "sides": {
            name: {side: asdict(figures) for side, figures in sides.items()} for name, sides in result.sides.items()
        },
        "repeats": result.repeats,
        "forfeits": result.forfeits,
        "voids": result.voids,
    }


def show_match(result: MatchResult) -> None:
    (first, second), test, rating = result.sides, result.test, result.rating
    show(f"{first} against {second}, over {plural(sum(test.counts), 'pair')}")
    show()
    show(f"Score        {percent(result.score)}")
    show(f"Elo          {rating.elo:+.0f} (95%: {rating.low:+.0f} to {rating.high:+.0f})")
    show(f"Superiority  {percent(result.superiority)} likely")
    points = ("0", "½", "1", "1½", "2")
    show(f"Pair scores  {',  '.join(f'{score}: {count}' for score, count in zip(points, test.counts, strict=True))}")
    if test.bounds:
        lower, upper = thresholds(test.bounds)
        hypotheses = f"{test.bounds.elo0:g} against {test.bounds.elo1:g} Elo"
        show(f"SPRT         LLR {test.ratio:+.2f}, with bounds {lower:.2f} and {upper:.2f}, for {hypotheses}")
    show(f"Verdict      {result.verdict}")
    show()
    rows: list[list[Cell]] = [
        [name, side.title(), percent(figures.score), figures.mean_turns_to_win and f"{figures.mean_turns_to_win:.1f}"]
        for name, sides in result.sides.items()
        for side, figures in sides.items()
    ]
    show_table(["Name", "Side", "Score", "Mean turns to win"], rows)
    caveats = (
        (result.score in (0, 1), "One entrant won every game, so the games give only a bound on the difference."),
        (result.repeats, f"Identical games count once; repeats: {result.repeats}."),
        (result.forfeits, f"Decided by forfeit: {result.forfeits}."),
        (result.voids, f"Void and not counted: {result.voids}."),
    )
    for applies, caveat in caveats:
        if applies:
            show(caveat)
