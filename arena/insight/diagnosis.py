"""`Arena.diagnose`: measuring a network on fixed test positions, to explain its playing strength.

The report names the network's weakest aspect, or *facet*, such as its value head or its policy. If the network is
weaker than an earlier checkpoint, the report also names the likely cause.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from arena import ratings
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import ProgressReporter
from arena.entrants import roster
from arena.execution.compiling import ensure_compiled
from arena.insight.measures import CHANCE_MARGIN, Measures, measure
from arena.insight.networks import network_spec
from players.agents.builtins import STARTER
from players.inference.service import CPU_SERVICE
from records.db.database import Store
from referee.support.suggestions import option

_NOTICEABLE = 0.15
"""The smallest meaningful change in the score of one aspect of a network, such as its value head.

A smaller change could be sampling noise from the choice of test positions.
"""
_GOOD_ORDERING = 0.28
"""How far above chance (0.5) a well-trained value head's ROC AUC is, when it ranks won against lost positions."""
_OVERCONFIDENT = 0.1
_ORDERED = "{} of won and lost positions in the right order"


@dataclass(frozen=True)
class Diagnosis(Measures):
    """One network's results on the fixed test positions. They help to explain its rating, but are not a rating.

    Attributes:
        ordering: The chance that its value head rates a won position above a lost one (the area under the ROC curve).
            0.5 is no knowledge, and less is an inverted head.
        overconfidence: The mean chance of winning that it gives to the side it favours, minus the fraction of
            positions in which that side really won.
        value_error: The value head's mean squared error against game results of 1 and −1. Always predicting 0 gives 1.
        calibration: The expected calibration error of its win probabilities, over ten bins. 0 is perfect.
        correlation: The Pearson correlation between its values and the results.
        by_side: Those five measures for each side to move.
        by_stage: Those five measures for the `early`, `middle` and `late` thirds of the games.
        symmetry_agreement: The overlap, from 0 to 1, of its policy on a position and on a rotated or mirrored copy.
        symmetry_value_spread: The mean standard deviation of its value over a position's eight symmetries.
        illegal_weight: The mean probability that its unmasked policy gives to illegal actions.
        prior_wins: The fraction of forced-win puzzles that it solves without search.
        prior_defences: The fraction of defence puzzles that it solves without search.
        search_wins: The fraction of forced-win puzzles that it solves with its search.
        search_defences: The fraction of defence puzzles that it solves with its search.
        worst: The five positions with the largest value error.
        name: The network's name.
        elo: Its rating, or None if it has no rated games.
        weakest: The aspect in which it falls furthest short of the built-in network `starter`: `value`, `doctor_value`,
            `plague_value`, `calibration`, `policy`, `search` or `symmetry`.
        has_weakness: Whether it falls short in that aspect by more than the choice of test positions could explain.
        fell_from: If it is flagged as a regression, the network that it is weaker than: its parent, or else the
            previous checkpoint. Otherwise None.
        summary: The findings, as sentences.
    """

    name: str
    elo: float | None
    weakest: str
    has_weakness: bool
    fell_from: str | None
    summary: str


@dataclass(frozen=True, slots=True)
class Facet:
    """One aspect of a network's quality, such as its value head or its policy, with the means to score and report it.

    Attributes:
        words: The aspect's name, as it appears in a sentence.
        score: Computes a score, where higher is better. A well-trained network scores about 1 more than one that knows
            nothing.
        figure: Formats the measurement that is quoted for this aspect.
        phrase: A format string that says what the measurement is, such as "{} of puzzles solved". A sentence that
            compares two measurements uses it for the first one only.
    """

    words: str
    score: Callable[[Measures], float]
    figure: Callable[[Measures], str]
    phrase: str = "{}"

    def quote(self, measures: Measures) -> str:
        return self.phrase.format(self.figure(measures))


def _side_facet(side: str, other: str) -> Facet:
    """Return the `Facet` (scored aspect of a network) for the value head's accuracy when `side` is to move.

    The score measures how far the ROC AUC with `side` to move falls below the ROC AUC with `other` to move. It is 0 if
    there is no such shortfall, so a value head that is equally poor for both sides is not penalized here.
    """
    return Facet(
        f"its value head with {side.title()} to move",
        lambda m: min(0, m.by_side[side].ordering - m.by_side[other].ordering) / _GOOD_ORDERING,
        lambda m: f"{m.by_side[side].ordering:.0%}",
        _ORDERED,
    )


def _by_prior(measures: Measures) -> float:
    return (measures.prior_wins + measures.prior_defences) / 2


def _by_search(measures: Measures) -> float:
    return (measures.search_wins + measures.search_defences) / 2


FACETS = {
    "value": Facet("its value head", lambda m: m.ordering / _GOOD_ORDERING, lambda m: f"{m.ordering:.0%}", _ORDERED),
    "doctor_value": _side_facet("doctor", "plague"),
    "plague_value": _side_facet("plague", "doctor"),
    "calibration": Facet(
        "its value head's calibration",
        lambda m: -m.calibration / 0.5,
        lambda m: f"{m.calibration:.0%}",
        "win probabilities off by {}",
    ),
    "policy": Facet(
        "its policy head", lambda m: _by_prior(m) / 0.4, lambda m: f"{_by_prior(m):.0%}", "{} of puzzles solved"
    ),
    "search": Facet(
        "its gain from search",
        lambda m: (_by_search(m) - _by_prior(m)) / 0.6,
        lambda m: f"{_by_prior(m):.0%} and {_by_search(m):.0%}",
        "{} of puzzles solved without and with search",
    ),
    "symmetry": Facet(
        "its agreement across symmetries", lambda m: m.symmetry_agreement / 0.4, lambda m: f"{m.symmetry_agreement:.0%}"
    ),
}


def diagnose(context: Context, names: Sequence[str]) -> list[Diagnosis]:
    """Measure networks on the fixed test positions, and compare each with the built-in network `starter`.

    A network that is rated as weaker than its parent checkpoint is compared with that parent too.

    Args:
        context: The call's database and event sink.
        names: The networks to measure.

    Returns:
        One diagnosis for each name, in the same order.

    Raises:
        UsageError: If `names` is empty, or an entrant is not a single network.
    """
    store = context.store
    if not names:
        raise UsageError(f"nothing to diagnose; name a network, or give {option('run')} or {option('tag')}")
    ensure_compiled(context.emit, with_tactics=True)
    elos, falls = _ratings(store)
    wanted = dict.fromkeys([*names, *(falls[name] for name in names if name in falls), STARTER.name])
    entrants = {name: roster.resolve(store, name) for name in wanted}
    specs, measured = {name: network_spec(entrant) for name, entrant in entrants.items()}, {}
    with ProgressReporter(context.emit, "diagnose", "networks") as progress:
        for done, (name, spec) in enumerate(specs.items(), 1):
            with entrants[name].one_thread():
                measured[name] = measure(CPU_SERVICE.evaluator(spec), spec.settings)
            progress.update(done, len(specs))
    diagnoses = []
    for name in names:
        weakest, summary = weakest_of(name, measured[name], measured[STARTER.name])
        summary += _remark_on_value(measured[name])
        if name in falls:
            summary += " " + _explain_regression(measured[name], falls[name], measured[falls[name]])
            if entrants[name].entrant.parent_is_guess:
                summary += f" Its parent, {falls[name]}, was guessed from the similarity of their weights."
        diagnoses.append(
            Diagnosis(
                **vars(measured[name]),
                name=name,
                elo=elos.get(name),
                weakest=weakest,
                has_weakness=_greatest_fall(measured[STARTER.name], measured[name])[1] >= _NOTICEABLE,
                fell_from=falls.get(name),
                summary=summary,
            )
        )
    return diagnoses


def weakest_of(name: str, own: Measures, starter: Measures) -> tuple[str, str]:
    """Return the aspect (a key of `FACETS`) in which a network is furthest behind the built-in network `starter`.

    A sentence that reports the aspect is returned with it.
    """
    key, fall = _greatest_fall(starter, own)
    facet = FACETS[key]
    if fall < _NOTICEABLE:
        return key, f"{name} has no marked weakness: it is about as sound as starter, or more so."
    return key, f"{name} is weakest in {facet.words}: {facet.quote(own)}, where starter has {facet.figure(starter)}."


def _remark_on_value(own: Measures) -> str:
    """Return a sentence, with a leading space, if the value head is inverted, uninformative or overconfident."""
    if own.ordering < 0.5 - CHANCE_MARGIN:
        return (
            f" Its values are inverted, with a correlation of {own.correlation:+.2f} with the results:"
            " check the sign of its value targets, and whose side they are for."
        )
    if not own.is_informative:
        return " Its values tell won from lost positions no better than chance."
    if own.overconfidence > _OVERCONFIDENT:
        excess = f"{100 * own.overconfidence:.0f} percentage points"
        return f" Its values are overconfident: they overstate the favoured side's chance by {excess}."
    return ""


def _explain_regression(own: Measures, previous: str, before: Measures) -> str:
    """Return a sentence that names the aspect of a network, such as its policy, that has worsened most.

    Args:
        own: The measures of the network that regressed.
        previous: The name of the earlier checkpoint.
        before: The measures of the earlier checkpoint.
    """
    key, fall = _greatest_fall(before, own)
    if fall < _NOTICEABLE:
        return f"It is weaker than {previous}, but none of these measures got much worse."
    facet = FACETS[key]
    move = f"{facet.quote(own)}, where {previous} has {facet.figure(before)}"
    return f"It is weaker than {previous}. The likely cause is {facet.words}, which worsened most: {move}."


def _greatest_fall(before: Measures, after: Measures) -> tuple[str, float]:
    """Return the aspect of a network (a key of `FACETS`) whose score dropped most, and the size of the drop."""
    falls = {key: facet.score(before) - facet.score(after) for key, facet in FACETS.items()}
    if not after.is_informative:  # A useless value head also spoils the calibration and the search.
        falls = {key: fall for key, fall in falls.items() if key not in ("calibration", "search")}
    key = max(falls, key=falls.__getitem__)
    return key, falls[key]


def _ratings(store: Store) -> tuple[dict[str, float], dict[str, str]]:
    """Return two dicts keyed by entrant name: the Elo ratings, and the regressions.

    The second maps each network that has regressed to the earlier, stronger checkpoint. It includes a network only if
    that earlier checkpoint's weights are still stored.
    """
    with suppress(ratings.NoGames):
        standings = ratings.rate(store, ratings.Scope())
        rows = ratings.generations_of(standings.table, standings.lineages)
        falls = {row.name: row.previous for row in rows if row.flag == "regression" and row.previous}
        networks = {
            name: before
            for name, before in falls.items()
            if roster.is_known(store, before) and roster.look_up(store, before).weights
        }
        return {row.name: row.rating.elo for row in standings.rows}, networks
    return {}, {}
