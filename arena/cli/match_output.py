"""The text output of `arena match`."""

from arena.base.text import milliseconds, percent, plural, roughly
from arena.cli.output import print_line
from arena.cli.tables import print_table
from arena.columns import Cell
from arena.scheduler.match_result import MatchResult
from referee.support.suggestions import command

_PAIR_SCORES = ("0", "½", "1", "1½", "2")


def print_match(result: MatchResult, with_details: bool = False) -> None:
    """Print a match's score, Elo and verdict, and with `with_details` all its other figures."""
    if result.verdict_reason == "same-player":
        names = " and ".join(result.sides) if len(result.sides) > 1 else f"both are {next(iter(result.sides))}, so they"
        print_line(f"{'Verdict':12} {result.verdict}; {names} have the same weights and search")
        return
    first, second = result.sides
    print_line(f"{first} against {second}, over {plural(result.pairs, 'pair')}")
    print_line()
    for label, text in (_figures(result) | (_details(result) if with_details else {})).items():
        print_line(f"{label:12} {text}")
    if with_details:
        print_line()
        _print_sides(result)
    counts = {
        "Repeated games (identical games count once)": result.repeats,
        "Decided by forfeit": result.forfeits,
        "Void and not counted": result.voids,
    }
    for what, count in counts.items():
        if count:
            print_line(f"{what}: {count}.")
    for sentence in result.forfeit_notes():
        print_line(sentence)
    if result.uncounted:
        print_line(_uncounted(result))


def _print_sides(result: MatchResult) -> None:
    rows: list[list[Cell]] = [
        [name, side.title(), percent(figures.score), figures.mean_turns_to_win and f"{figures.mean_turns_to_win:.1f}"]
        for name, sides in result.sides.items()
        for side, figures in sides.items()
    ]
    print_table(["Name", "Side", "Score", "Mean turns to win"], rows)


def _figures(result: MatchResult) -> dict[str, str]:
    """Return the lines of a match's summary, keyed by their labels."""
    figures = {"Score": percent(result.score), "Elo": _elo(result)}
    if test := result.sprt:
        unit = "normalized Elo" if test.normalized else "Elo"
        hypotheses = f"{test.elo0:g} against {test.elo1:g} {unit}"
        figures["SPRT"] = f"LLR {test.llr:+.2f}, with bounds {test.lower:.2f} and {test.upper:.2f}, for {hypotheses}"
    return figures | {"Verdict": _verdict(result)}


def _details(result: MatchResult) -> dict[str, str]:
    """Return the further lines of `--details`, keyed by their labels."""
    first, _ = result.sides
    side = "Doctor" if result.doctor_advantage >= 0 else "Plague"
    pair_scores = zip(_PAIR_SCORES, result.pentanomial, strict=True)
    details = {"Superiority": f"{first} is the stronger with probability {percent(result.los)}"}
    if result.score_elo is not None:
        details["Sides"] = f"the Elo above allows for an advantage of {abs(result.doctor_advantage):.0f} to {side}"
        details["Plain Elo"] = f"{round(result.score_elo):+}, from the score alone"
    details["Normalized"] = _normalized(result)
    details["Pair scores"] = ",  ".join(f"{score}: {count}" for score, count in pair_scores)
    times = {name: f"{name} {milliseconds(ms)}" for name, ms in result.cpu_ms_per_turn.items() if ms is not None}
    if result.wall_clock:
        labelled = [f"{text} ({'wall-clock' if name in result.wall_clock else 'CPU'})" for name, text in times.items()]
        details["Time a turn"] = ",  ".join(labelled)
    elif times:
        details["CPU a turn"] = ",  ".join(times.values())
    return details


def _verdict(result: MatchResult) -> str:
    first, second = result.sides
    if result.verdict_reason == "forfeits":
        return f"{result.verdict}; {first} leads through forfeits by {second}, which do not show that it is better"
    if result.too_few_starts:
        starts = plural(result.starts, "starting position")
        why = f"pairs from the same position count as one, and {starts} cannot decide it"
        return f"{result.verdict}; {why}: give more starting positions"
    if result.verdict == "undecided" and not result.sprt:
        return f"{result.verdict}; to play on until it is decided, run `{result.sequential_test_command()}`"
    if result.pairs_needed:
        return f"{result.verdict}; roughly {plural(roughly(result.pairs_needed), 'more pair')} would decide it"
    return result.verdict


def _uncounted(result: MatchResult) -> str:
    """Return the sentence that explains why some stored games are not part of the match's result."""
    is_decided_test = result.sprt and result.verdict != "undecided"
    after = "the verdict" if is_decided_test else "a pair that is unfinished"
    table = command("elo")
    return f"Not counted here: {plural(result.uncounted, 'game')} after {after}. {table} counts all {result.total:,}."


def _elo(result: MatchResult) -> str:
    first, second = result.sides
    if result.bound == "lower":
        return f"at least {result.low:+.0f} (95%); {first} won every game, so there is no upper limit"
    if result.bound == "upper":
        return f"at most {result.high:+.0f} (95%); {second} won every game, so there is no lower limit"
    return f"{result.elo:+.0f} (95%: {result.low:+.0f} to {result.high:+.0f})"


def _normalized(result: MatchResult) -> str:
    if result.normalized_elo is None:
        return "unknown, as every pair scored the same"
    return f"{result.normalized_elo:+.0f} (95%: {result.normalized_low:+.0f} to {result.normalized_high:+.0f})"
