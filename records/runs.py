"""Training runs: their hyperparameters, and their losses step by step."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from records.store import Store


@dataclass(frozen=True, slots=True)
class Loss:
    """One head's loss at one step, with how far the run had got by then."""

    step: int
    head: str
    generation: int
    games: int
    seconds: float
    training: float
    held_out: float | None


@dataclass(frozen=True, slots=True)
class Run:
    """A training run as stored: its hyperparameters, its network's size, and its losses in order."""

    name: str
    settings: dict[str, Any]
    parameters: int
    losses: list[Loss]


def every_run(store: Store) -> list[Run]:
    query = "SELECT step, head, generation, games, seconds, training, held_out FROM losses WHERE run = ? ORDER BY 1, 2"
    return [
        Run(name, json.loads(settings), parameters, [Loss(*row) for row in store.execute(query, [run])])
        for run, name, settings, parameters in store.execute(
            "SELECT id, name, settings, parameters FROM runs ORDER BY id"
        ).fetchall()
    ]


def find(store: Store, name: str) -> Run | None:
    return next((run for run in every_run(store) if run.name == name), None)


def save(store: Store, name: str, settings: dict[str, Any], parameters: int) -> None:
    with store.transaction():
        store.insert(
            "runs", {"name": name, "settings": json.dumps(settings), "parameters": parameters}, replacing="name"
        )


def add_losses(store: Store, name: str, losses: list[Loss]) -> None:
    """These replace any from the same steps or later, which a killed run may have left."""
    with store.transaction():
        run = store.value("SELECT id FROM runs WHERE name = ?", [name])
        store.execute("DELETE FROM losses WHERE run = ? AND step >= ?", [run, min(loss.step for loss in losses)])
        for loss in losses:
            store.insert("losses", {"run": run} | asdict(loss))
