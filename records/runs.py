"""Training runs: their hyperparameters, and their losses step by step."""

import json
from dataclasses import astuple, dataclass
from typing import Any

from records.store import Store


@dataclass(frozen=True, slots=True)
class Loss:
    step: int
    head: str
    generation: int
    games: int
    seconds: float
    training: float
    held_out: float | None


@dataclass(frozen=True, slots=True)
class Run:
    name: str
    settings: dict[str, Any]
    parameters: int
    losses: list[Loss]


def every_run(store: Store) -> list[Run]:
    query = "SELECT step, head, generation, games, seconds, training, held_out FROM losses WHERE run = ? ORDER BY 1, 2"
    return [
        Run(name, json.loads(settings), parameters, [Loss(*row) for row in store.execute(query, [run])])
        for run, name, settings, parameters in store.execute("SELECT * FROM runs ORDER BY id").fetchall()
    ]


def find(store: Store, name: str) -> Run | None:
    return next((run for run in every_run(store) if run.name == name), None)


def save(store: Store, name: str, settings: dict[str, Any], parameters: int) -> None:
    with store.transaction():
        store.execute(
            "INSERT INTO runs VALUES (NULL, ?1, ?2, ?3) ON CONFLICT DO UPDATE SET settings = ?2, parameters = ?3",
            [name, json.dumps(settings), parameters],
        )


def add_losses(store: Store, name: str, losses: list[Loss]) -> None:
    """These replace any from the same steps or later, which a killed run may have left."""
    with store.transaction():
        run = store.value("SELECT id FROM runs WHERE name = ?", [name])
        store.execute("DELETE FROM losses WHERE run = ? AND step >= ?", [run, min(loss.step for loss in losses)])
        for loss in losses:
            store.execute("INSERT INTO losses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [run, *astuple(loss)])
