"""A network's health check: its measures, what is weakest, and what moved when its Elo fell."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from arena import ratings
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import ProgressReporter
from arena.entrants import roster
from arena.execution.compiling import ensure_compiled
from arena.insight.measures import Measures, measure
from arena.insight.networks import network_spec
from players.agents.builtins import STARTER
from records.db.database import Store
from referee.support.suggestions import option

_NOTICEABLE = 0.15
"""A smaller change of a facet, on its scale, is within what the choice of positions could cause."""


@dataclass(frozen=True)
class Diagnosis(Measures):
    """One network's health check. It explains a rating, and is not one."""

    name: str
    elo: float | None
    weakest: str
    """The facet that falls furthest short of `starter`'s, as a key of `FACETS`."""
    fell_from: str | None
    """If it is a regression, the checkpoint that it is weaker than: its parent, or else the one before it."""
    summary: str


@dataclass(frozen=True, slots=True)
class Facet:
    """One way in which a network can be sound.

    Attributes:
        words: its name in a sentence.
        score: higher is better, and a fall of 1 is about that from a sound network to one that knows nothing.
        figure: what is quoted of it.
        phrase: the words round the first figure of a sentence.
    """

    words: str
    score: Callable[[Measures], float]
    figure: Callable[[Measures], str]
    phrase: str = "{}"

    def quote(self, measures: Measures) -> str:
        return self.phrase.format(self.figure(measures))


def _side_facet(side: str, other: str) -> Facet:
    """The facet of the value with one side to move. It scores only how far that falls behind the other side's."""
    return Facet(
        f"its value with {side.title()} to move",
        lambda m: min(0, m.by_side[side].correlation - m.by_side[other].correlation) / 0.5,
        lambda m: f"{m.by_side[side].value_error:.2f}",
        "an error of {}",
    )


def _by_prior(measures: Measures) -> float:
    return (measures.prior_wins + measures.prior_defences) / 2


def _by_search(measures: Measures) -> float:
    return (measures.search_wins + measures.search_defences) / 2


FACETS = {
    "value": Facet("its value", lambda m: m.correlation / 0.5, lambda m: f"{m.value_error:.2f}", "an error of {}"),
    "doctor_value": _side_facet("doctor", "plague"),
    "plague_value": _side_facet("plague", "doctor"),
    "calibration": Facet(
        "its value's calibration", lambda m: -m.calibration / 0.5, lambda m: f"{m.calibration:.0%}", "chances off by {}"
    ),
    "policy": Facet("its policy", lambda m: _by_prior(m) / 0.4, lambda m: f"{_by_prior(m):.0%}", "{} of tactics right"),
    "search": Facet(
        "what its search adds",
        lambda m: (_by_search(m) - _by_prior(m)) / 0.6,
        lambda m: f"{_by_prior(m):.0%} and {_by_search(m):.0%}",
        "{} of tactics right, without it and with it",
    ),
    "symmetry": Facet(
        "its agreement across symmetries", lambda m: m.symmetry_agreement / 0.4, lambda m: f"{m.symmetry_agreement:.0%}"
    ),
}


def diagnose(context: Context, names: Sequence[str]) -> list[Diagnosis]:
    store = context.store
    if not names:
        raise UsageError(f"name a network, or give {option('run')} or {option('tag')}")
    ensure_compiled(context.emit, with_tactics=True)
    elos, falls = _ratings(store)
    wanted = dict.fromkeys([*names, *(falls[name] for name in names if name in falls), STARTER.name])
    entrants = {name: roster.resolve(store, name) for name in wanted}
    specs, measured = {name: network_spec(entrant) for name, entrant in entrants.items()}, {}
    with ProgressReporter(context.emit, "diagnose", "networks") as progress:
        for done, (name, spec) in enumerate(specs.items(), 1):
            with entrants[name].one_thread():
                measured[name] = measure(spec.load("cpu")[1], spec.settings)
            progress.update(done, len(specs))
    diagnoses = []
    for name in names:
        weakest, summary = weakest_of(name, measured[name], measured[STARTER.name])
        if name in falls:
            summary += " " + _what_moved(measured[name], falls[name], measured[falls[name]])
            if entrants[name].entrant.parent_is_guess:
                summary += f" That {falls[name]} is its parent is a guess from their weights."
        diagnoses.append(
            Diagnosis(
                **vars(measured[name]),
                name=name,
                elo=elos.get(name),
                weakest=weakest,
                fell_from=falls.get(name),
                summary=summary,
            )
        )
    return diagnoses


def weakest_of(name: str, own: Measures, starter: Measures) -> tuple[str, str]:
    """The key of the weakest facet, and a sentence about it."""
    key, fall = _greatest_fall(starter, own)
    facet = FACETS[key]
    if fall < _NOTICEABLE:
        return key, f"{name} has no marked weakness: it is about as sound as starter, or more so."
    return key, f"{name} is weakest in {facet.words}: {facet.quote(own)}, where starter has {facet.figure(starter)}."


def _what_moved(own: Measures, previous: str, before: Measures) -> str:
    key, fall = _greatest_fall(before, own)
    if fall < _NOTICEABLE:
        return f"Its Elo fell from {previous}'s, but nothing that is measured here moved much."
    facet = FACETS[key]
    move = f"{facet.quote(own)}, where {previous} has {facet.figure(before)}"
    return f"Its Elo fell from {previous}'s, and {facet.words} moved most: {move}."


def _greatest_fall(before: Measures, after: Measures) -> tuple[str, float]:
    falls = {key: facet.score(before) - facet.score(after) for key, facet in FACETS.items()}
    key = max(falls, key=falls.__getitem__)
    return key, falls[key]


def _ratings(store: Store) -> tuple[dict[str, float], dict[str, str]]:
    """Each rated entrant's Elo; and for each regression, the checkpoint before it, if that can still be loaded."""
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
