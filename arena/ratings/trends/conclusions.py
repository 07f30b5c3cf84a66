"""The written summary of training runs. Each claim is stated only as firmly as the games support."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from arena.base import defaults
from arena.base.results import Results
from arena.base.text import listed, plural
from arena.ratings.fit.estimates import Rating
from arena.ratings.sprt.gates import Gate, follow_gates
from arena.ratings.sprt.sequential import Verdict
from arena.ratings.tables.notes import notes_on_games
from arena.ratings.tables.standings import Standings
from arena.ratings.tables.table import RatingTable
from arena.ratings.trends.axes import COUNTERS, XAxis, usual_axis
from arena.ratings.trends.budgets import unequal_simulations
from arena.ratings.trends.comparisons import at_equal_progress, best_checkpoint, best_run
from arena.ratings.trends.course import course_of
from arena.ratings.trends.findings import NEGLIGIBLE, Claim, Conclusion
from arena.ratings.trends.generations import Generation, generations_of, rows_by_run
from arena.ratings.trends.trend import Trend, fit_trends, with_trends
from records.db.lineage import Lineage
from referee.support.suggestions import command

_MAX_TO_SETTLE = 6
"""The largest number of checkpoints to name in a suggested `arena rate` command."""
_MAX_TO_RATE = 30
"""For more unrated checkpoints than this, the suggested `arena rate` has a time limit."""
_SETTLED_MARGIN = 0.8 * NEGLIGIBLE
"""The margin of error, in Elo, at which a rating difference is precise enough that no more games are suggested."""


class Generations(Results[Generation]):
    """The result of `Arena.generations`: a list of `Generation` rows, with each run's checkpoints in order.

    Attributes:
        summary: The conclusions about the runs, as sentences.
    """

    summary: list[str]

    def __init__(self, rows: Sequence[Generation] = (), summary: Sequence[str] = ()) -> None:
        super().__init__(rows)
        self.summary = list(summary)


def command_to_halve(error: float, names: Sequence[str]) -> str:
    """Return the `arena rate` command that would halve the margin of error of some entrants.

    Args:
        error: The present margin, in Elo. The command's target is half of it, or `rate`'s default if that is smaller.
        names: The entrants to rate.
    """
    return command("rate", *names, error=max(1, round(min(defaults.ERROR, error / 2))))


def describe_runs(
    standings: Standings | None,
    lineages: Mapping[str, Lineage],
    gates: Sequence[Gate],
    runs: Collection[str] | None,
    axis: XAxis | None = None,
) -> Generations:
    """Build the result of `Arena.generations`: a row for each checkpoint, and the written summary.

    Args:
        standings: The ratings, or None if no game is rated.
        lineages: Every checkpoint, keyed by name and in each run's order.
        gates: The checkpoints' gate matches, oldest first.
        runs: The runs to describe. None describes all, but compares no run whose checkpoints are all retired.
        axis: The axis of progress on which to compare the runs. None uses generations and steps.
    """
    if standings is None:
        conclusions = Conclusions(None, lineages, gates, runs, axis)
        return Generations(conclusions.rows, conclusions.sentences())
    conclusions = Conclusions(standings.table, lineages, gates, runs, axis)
    gating = {row.name for row in standings.rows if standings.rests_on_gates(row)}
    rows = [replace(row, rests_on_gates=row.name in gating) for row in conclusions.rows]
    for above, row in pairwise(rows):
        row.carrying(row_above=above.name if above.run == row.run else None)
    for row in rows:
        row.carrying(details=standings.details_of(row.name))
    rated = {row.name for row in rows if row.group}
    notes = notes_on_games(standings.showing(rated)) if rated else notes_on_games(standings)
    return Generations(rows, [*conclusions.sentences(), *notes])


class Conclusions:
    """The checkpoints and trends of some training runs, and the conclusions that follow from them.

    Checkpoints that no games connect, directly or through others, are never compared.

    Args:
        table: The ratings, or None if there are none yet.
        lineages: Every checkpoint, keyed by name and in each run's order.
        gates: The checkpoints' gate matches, oldest first.
        runs: The runs to describe. None describes all, but compares no run whose checkpoints are all retired.
        axis: The axis of progress on which to compare the runs. None uses generations and steps.

    Attributes:
        axis: The given axis, or else the one on which the most checkpoints have a value.
        rows: The checkpoints of those runs.
        trends: The runs' trends, one for each run and group.
    """

    def __init__(
        self,
        table: RatingTable | None,
        lineages: Mapping[str, Lineage],
        gates: Sequence[Gate] = (),
        runs: Collection[str | None] | None = None,
        axis: XAxis | None = None,
    ) -> None:
        self._table, self._gates = table, gates
        rows = [row for row in generations_of(table, lineages, gates) if runs is None or row.run in runs]
        self.axis = axis or usual_axis(rows)
        self._axis_keys = [axis.key] if axis else sorted(COUNTERS, key=lambda key: key != self.axis.key)
        rows = [replace(row, x=axis.values.get(row.name)) for row in rows] if axis else rows
        self.trends: list[Trend] = list(fit_trends(table, rows, lineages, axis)) if table else []
        self.rows = with_trends(rows, self.trends)
        self._retired = {name for name, lineage in lineages.items() if lineage.entrant.retired}
        self._sims = {name: lineage.entrant.sims for name, lineage in lineages.items()}
        self._compared = {row.run for row in rows if row.run and (runs is not None or row.name not in self._retired)}
        self._groups = sorted({row.group for row in rows if row.group})

    @cached_property
    def paragraphs(self) -> list[tuple[str, list[Conclusion]]]:
        """The conclusions as (prefix, conclusions) paragraphs. A prefix names the run or group, and may be empty."""
        if self._table is None:
            return []
        found = []
        for run, rows in rows_by_run(self.rows).items():
            groups = sorted({row.group for row in rows if row.group}) if run else []
            for group in groups:
                label = f"{run}, in group {group}: " if len(self._groups) > 1 else f"{run}: "
                found.append((label, list(self._about_run(self._table, rows, group, is_last=group == groups[-1]))))
        for group in self._groups:
            label = f"Group {group}: " if len(self._groups) > 1 else ""
            trends = [trend for trend in self.trends if trend.group == group and trend.run in self._compared]
            across = [*at_equal_progress(self._table, trends, self._axis_keys), *filter(None, [self.best_run(group)])]
            found += [(label, [finding]) for finding in across]
        return found

    @property
    def findings(self) -> list[Conclusion]:
        """The conclusions of all paragraphs, as one list."""
        return [finding for _, findings in self.paragraphs for finding in findings]

    def sentences(self) -> list[str]:
        """Return the summary: a paragraph for each run, comparisons between runs, caveats, and advice."""
        said = [label + " ".join(finding.text for finding in findings) for label, findings in self.paragraphs]
        return [*said, *self._limits(), *self._advice()]

    def best_run(self, group: int) -> Conclusion | None:
        """Return a conclusion on which training run has the best checkpoint, or None if there are not two runs.

        Only the checkpoints in `group`, a set of entrants that games connect, are compared.
        """
        rows = [row for row in self.rows if row.group == group and row.run in self._compared]
        return best_run(self._table, rows) if self._table and len(rows_by_run(rows)) > 1 else None

    def _about_run(self, table: RatingTable, run: list[Generation], group: int, is_last: bool) -> Iterator[Conclusion]:
        """Yield the conclusions about one run in one connected group: best checkpoint, regressions, trend and champion.

        The champion is reported only once, for the run's last group, which `is_last` marks.
        """
        rated = [row for row in run if row.group == group]
        trend = next((each for each in self.trends if (each.run, each.group) == (run[0].run, group)), None)
        yield best_checkpoint(table, rated)
        # A rejected candidate is not reported as a regression, since training did not continue from it.
        discarded = {row.name for row in trend.rows} - {row.name for row in trend.line} if trend else set()
        if fallen := [row for row in rated if row.flag == "regression" and row.name not in discarded]:
            text = f"It went wrong at {listed([_describe_regression(row) for row in fallen], 4)}."
            yield Conclusion(Claim.REGRESSION, text, tuple(row.name for row in fallen))
        if trend and (course := course_of(table, trend, run)):
            yield course
        gates, champion = follow_gates(self._gates, {row.name for row in run})
        if champion and is_last:
            passed = sum(gate.verdict is Verdict.BETTER for gate in gates.values())
            text = f"The champion is {champion}; {passed} of {plural(len(gates), 'candidate')} passed the gate."
            yield Conclusion(Claim.CHAMPION, text, (champion,))

    def _limits(self) -> Iterator[str]:
        """Yield caveats that say what could not be concluded, and why."""
        if len(self._groups) > 1:
            yield (
                f"These checkpoints lie in {len(self._groups)} groups that never met, so nothing is compared across"
                f" them; {command('rate')} links those that are not retired."
            )
        compared = [row for row in self.rows if row.group and row.run in self._compared]
        yield from unequal_simulations((row.run, self._sims[row.name]) for row in compared)
        if guesses := [f"{row.name} from {row.parent}" for row in self.rows if row.parent_is_guess]:
            yield f"These parents were guessed from the similarity of the weights: {listed(guesses, 4)}."
        if loose := [row.name for row in self.rows if row.run is None]:
            yield f"No run is known for {listed(loose, 4)}; set one with {command('edit', loose[0], run='RUN')}."
        in_a_trend = {name for trend in self.trends for name in next(iter(trend.progress.values()))}
        if unordered := [row.name for row in self.rows if row.run and row.group and row.name not in in_a_trend]:
            yield f"No trend includes {listed(unordered, 4)}, whose position in the run is not known."

    def _advice(self) -> Iterator[str]:
        """Yield a suggested command, if any checkpoint is unrated or more games would settle a comparison."""
        if unrated := [row for row in self.rows if row.group is None and row.name not in self._retired]:
            yield f"{plural(len(unrated), 'checkpoint')} cannot be compared yet; {self._how_to_rate(len(unrated))}."
        elif self._table and (names := self._first_open_question(self._table)):
            margin = max(row.rating.margin for row in self._table.rows if row.name in names)
            question = f"whether {names[0]} is really better than {listed(names[1:], 3)}"
            yield f"To find out {question}, run {command_to_halve(margin, names)}."

    def _how_to_rate(self, unrated: int) -> str:
        """Return advice on which command to run to rate the checkpoints that have no rating. `unrated` is their number.

        The advice is a plain `arena rate` if few checkpoints are unrated and no active checkpoint has a wide confidence
        interval. Otherwise it is `arena rate --minutes`, which has a time limit. A plain `rate` could then take long,
        because it also narrows every wide interval, and an earlier `rate --minutes` leaves many intervals wide.
        """
        active = [row.rating for row in self.rows if row.name not in self._retired]
        if unrated <= _MAX_TO_RATE and not any(rating and rating.margin > defaults.ERROR for rating in active):
            return f"{command('rate')} rates them"
        return (
            f"{command('rate', minutes=20)} spends 20 minutes on the trends and on any regression, and"
            f" {command('rate', dry_run=True)} says how long it would take to rate every checkpoint"
        )

    def _first_open_question(self, table: RatingTable) -> list[str]:
        """Return the checkpoints of the most important comparison that more games would settle, or an empty list.

        The apparently stronger checkpoint comes first. A difference whose margin of error is already negligible is
        skipped, so a user who follows the advice is not asked for more games forever.
        """
        for finding in reversed(self.findings):
            if finding.unsettled and finding.unsettled[0] not in self._retired:
                first, *others = (name for name in finding.unsettled if name not in self._retired)
                if others := [name for name in others if _is_open(table.difference(first, name).rating())]:
                    return [first, *others][:_MAX_TO_SETTLE]
        return []


def _is_open(lead: Rating) -> bool:
    """Return whether more games are needed to tell which of two checkpoints is stronger.

    That is so if the interval of the Elo lead reaches from zero or below to a size that matters, and is still wide. For
    example, +20 ± 40 needs more games, but +60 ± 40 and +5 ± 15 do not.
    """
    return lead.low <= 0 and lead.high > NEGLIGIBLE and lead.margin > _SETTLED_MARGIN


def _describe_regression(row: Generation) -> str:
    guess = f" from {row.previous}, its guessed parent" if row.parent_is_guess else ""
    size = f"{row.gain_high:+.0f} Elo or worse" if row.gain_bound == "upper" else f"{row.gain:+.0f} Elo"
    return f"{row.name} ({size}{guess})"
