"""The events that a training run emits."""

from dataclasses import dataclass

from arena.base.events import Event


@dataclass(frozen=True, slots=True)
class LossesMeasured(Event):
    """Emitted when a training run has finished a round of gradient steps.

    Attributes:
        run: The run's name.
        generation: The number of the generation being trained.
        games: The total number of training games played so far.
        step: The total number of gradient steps taken so far.
        training: The mean training loss over the round, keyed by head, such as `policy` or `value`.
        held_out: The loss on held-out samples, keyed by head. Empty if there are no such samples yet.
    """

    run: str
    generation: int
    games: int
    step: int
    training: dict[str, float]
    held_out: dict[str, float]


@dataclass(frozen=True, slots=True)
class GenerationFinished(Event):
    """Emitted when a training run has registered a generation and, unless rating is off, rated it.

    Attributes:
        run: The run's name.
        name: The generation's entrant name, such as `net-3`.
        generation: The generation's number.
        tournament: The name of the tournament in which the generation was rated, or None if it was not rated.
    """

    run: str
    name: str
    generation: int
    tournament: str | None
