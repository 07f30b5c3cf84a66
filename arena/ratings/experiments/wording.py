"""The written summary of `Arena.compare`, which compares groups of training runs that differ in a setting."""

from collections.abc import Iterator, Mapping
from math import ceil

import numpy as np

from arena.base.text import listed
from arena.ratings.experiments.curves import StrengthCurve
from arena.ratings.experiments.experiment import Experiment
from arena.ratings.experiments.ranking import Ranking
from arena.ratings.fit.estimates import Rating
from arena.ratings.trends.axes import point_in_words, x_text
from arena.ratings.trends.budgets import unequal_simulations
from arena.ratings.trends.comparisons import standing_in_words
from arena.ratings.trends.conclusions import command_to_halve
from arena.ratings.trends.findings import in_words
from records.db.attributes import AttributeValue
from referee.support.suggestions import command, option

_MUCH_FURTHER = 0.1
"""The fraction of the x range that one short training run must cost a comparison before the summary mentions it.

For example, if every group has a run from step 0 to 1,000, a run that forces the comparison back to step 800 is named.
"""


def summary(experiment: Experiment, ranking: Ranking | None, gains: Mapping[AttributeValue, Rating]) -> list[str]:
    """Return the conclusion, its limits and the advice, as sentences.

    Args:
        experiment: The groups.
        ranking: Their ranking at the point of comparison, or None if they share no point.
        gains: Each group's Elo for a doubling of the search budget. Empty on an axis of progress.
    """
    said = [*_no_overlap(experiment)] if ranking is None else [_verdict(experiment, ranking)]
    if ranking and ranking.leads and experiment.axis.is_budget:
        # Curves against the budget often cross, so the other end of the shared range is reported too.
        start = max(curve.span[0] for own in ranking.curves.values() for curve in own)
        said += [_verdict(experiment, Ranking.of(experiment, start))] if start < ranking.at else []
    if gains:
        amounts = [f"{in_words(gain, '+')} for {experiment.label(group)}" for group, gain in gains.items()]
        doubled = "simulations" if experiment.axis.key == "sims" else "time"
        said.append(f"Each doubling of the {doubled} gives {listed(amounts, 8)}.")
    if ranking:
        said += [*_limits(experiment, ranking), *_advice(experiment, ranking)]
    for reason in dict.fromkeys(experiment.left_out.values()):
        said.append(f"Left out {reason}: {listed([n for n, why in experiment.left_out.items() if why == reason], 6)}.")
    return said


def _verdict(experiment: Experiment, ranking: Ranking) -> str:
    where, top = point_in_words(experiment.axis.key, ranking.at), experiment.label(ranking.top)
    if not ranking.leads:
        return f"At {where} there is only {top}, so nothing is compared."
    leads = {experiment.label(group): lead.rating for group, lead in ranking.leads.items()}
    if ranking.single_runs:
        amounts = listed([f"{in_words(lead)} over {label}" for label, lead in leads.items()], 5)
        return f"At {where}, no setting is significantly ahead. The top rating is that of {top}: by {amounts}."
    return standing_in_words(where, top, leads, [experiment.label(group) for group in ranking.close], ranking.is_level)


def _limits(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """Yield sentences on what the comparison cannot show, and on the runs that are left out or end early."""
    key, compared = experiment.axis.key, [curve for own in ranking.curves.values() for curve in own]
    if ranking.single_runs:
        labels = listed([experiment.label(group) for group in ranking.single_runs], 5)
        yield f"With only one run of {labels}, this compares runs, and cannot separate the setting from luck."
    elif ranking.leads and not ranking.compares_settings and not experiment.axis.is_budget:
        grouping = f" The runs differ in {listed(experiment.keys, 6)}." if experiment.keys else ""
        yield (
            "This compares runs, and cannot separate a setting from the luck of a seed;"
            f" {option('by', 'KEY')} compares groups of runs.{grouping}"
        )
    if not experiment.axis.is_budget:
        yield from unequal_simulations((c.name, experiment.sims.get(name)) for c in compared for name in c.fitted)
    if absent := [curve for curve in experiment.curves if curve not in compared]:
        spans = [f"{curve.name} ({x_text(curve.span[0])} to {x_text(curve.span[1])})" for curve in absent]
        yield f"Left out for not covering {point_in_words(key, ranking.at)}: {listed(spans, 6)}."
    further = min(max(curve.span[1] for curve in own) for own in ranking.curves.values())
    ending = [curve.name for curve in compared if curve.span[1] == ranking.at]
    if ending and further - ranking.at > _MUCH_FURTHER * (further - min(curve.span[0] for curve in compared)):
        yield (
            f"This is as far as {listed(ending, 4)} got. Every group has a run that reaches"
            f" {point_in_words(key, further)}, and {option('at')} compares the runs that reach a later point."
        )


def _advice(experiment: Experiment, ranking: Ranking) -> Iterator[str]:
    """Yield a sentence that says whether more games or more seeds would help."""
    if ranking.remedy is None:
        return
    pair, lead = (ranking.top, ranking.closest), ranking.leads[ranking.closest]
    aim = "narrow the interval" if ranking.leader is not None else "help"
    if ranking.single_runs:
        yield "More seeds would help, and more games would not: train at least three runs of each setting."
    elif ranking.remedy == "seeds" and lead.share_of_games < 0.5:
        share = 1 - lead.share_of_games
        yield f"More seeds would {aim} more than more games: {share:.0%} of the variance is the spread between runs."
    elif ranking.remedy == "seeds":
        yield f"More seeds would {aim} more than more games: two runs say little about the spread between runs."
    else:
        curves = [curve for group in pair for curve in ranking.curves[group]]
        names = [name for curve in curves for name in _entrants_around(curve, ranking.at)]
        margin = float(np.median([row.rating.margin for row in experiment.table.rows if row.name in names]))
        rate = command_to_halve(margin, names if experiment.axis.is_budget else [])
        reason = f", since their noise is {lead.share_of_games:.0%} of the variance" * ranking.compares_settings
        yield f"More games would {aim}{reason}: run {rate}."


def _entrants_around(curve: StrengthCurve, x: float) -> list[str]:
    """Return the curve's entrant at `x`, or else the nearest entrant on each side. The curve must cover `x`."""
    below = max(value for value in curve.points.values() if value <= x)
    above = min(value for value in curve.points.values() if value >= x)
    return [name for name, value in curve.points.items() if value in (below, above)]


def _no_overlap(experiment: Experiment) -> Iterator[str]:
    """Yield a sentence saying that no two groups of runs overlap on the x axis.

    For an axis of search budget, also suggest a command that would create an overlap.
    """
    spans = [f"{curve.name} covers {x_text(curve.span[0])} to {x_text(curve.span[1])}" for curve in experiment.curves]
    yield f"Nothing is compared, because the groups do not overlap in {experiment.axis.key}: {listed(spans, 6)}."
    if experiment.axis.is_budget:
        cheapest = min(experiment.curves, key=lambda curve: curve.span[1])
        factor = ceil(2 * max(curve.span[0] for curve in experiment.curves) / cheapest.span[1])
        variant = f"{cheapest.name}@{factor * (cheapest.most_sims or 1)}"
        yield f"To extend the curve of {cheapest.name}, run {command('rate', variant)}."
