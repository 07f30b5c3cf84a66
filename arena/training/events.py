"""What a training run reports."""

from dataclasses import dataclass

from arena.base.events import Event


@dataclass(frozen=True, slots=True)
class LossesMeasured(Event):
    """A training run has taken a round of gradient steps. The losses are by head."""

    run: str
    generation: int
    games: int
    step: int
    training: dict[str, float]
    held_out: dict[str, float]


@dataclass(frozen=True, slots=True)
class GenerationFinished(Event):
    """A training run has registered a generation, and rated it in `tournament` unless that is None."""

    run: str
    name: str
    generation: int
    tournament: str | None
