"""The training runs made by the `train` command: their hyperparameters and their loss histories.

The `runs` table also has a row for each run inferred from registered checkpoints. `records.db.entrants` adds those.
"""

import hashlib
import json
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant, free_name
from records.files.writing import file_name


@dataclass(frozen=True, slots=True)
class Loss:
    """The training and held-out loss of one network head at one step, with the run's progress at that step."""

    step: int
    head: str
    generation: int
    games: int
    seconds: float
    training: float
    held_out: float | None


@dataclass(frozen=True, slots=True)
class Run:
    """A stored training run: its hyperparameters, its network's parameter count, and its losses ordered by step."""

    name: str
    settings: dict[str, Any]
    parameters: int
    losses: list[Loss]


def names(store: Store) -> list[str]:
    """Return the names of the training runs made by the `train` command, oldest first."""
    return [name for (name,) in store.execute("SELECT name FROM runs WHERE is_trained ORDER BY id")]


def every_run(store: Store) -> list[Run]:
    return [run for name in names(store) if (run := find(store, name))]


def find(store: Store, name: str) -> Run | None:
    if not (
        row := store.execute(
            "SELECT id, settings, parameters FROM runs WHERE name = ? AND is_trained", [name]
        ).fetchone()
    ):
        return None
    query = "SELECT step, head, generation, games, seconds, training, held_out FROM losses WHERE run = ? ORDER BY 1, 2"
    settings = json.loads(row[1])
    return Run(name, settings, row[2], [Loss(*loss) for loss in store.execute(query, [row[0]])])


def save(store: Store, name: str, settings: dict[str, Any], parameters: int) -> None:
    with store.transaction():
        store.insert(
            "runs",
            {
                "name": name,
                "settings": json.dumps(settings),
                "parameters": parameters,
                "finished": False,
                "is_trained": True,
            },
            replacing="name",
        )


def set_finished(store: Store, name: str) -> None:
    """Mark a training run as having completed the training that was requested. `save` clears the mark."""
    with store.transaction():
        store.execute("UPDATE runs SET finished = 1 WHERE name = ?", [name])


def finished_runs(store: Store) -> list[str]:
    return [name for (name,) in store.execute("SELECT name FROM runs WHERE finished ORDER BY id")]


def generations(store: Store, name: str) -> list[Entrant]:
    """Return the entrants that a training run has produced, oldest first."""
    return entrants.select(store, "WHERE run = (SELECT id FROM runs WHERE name = ?) AND is_trained ORDER BY id", name)


def add_generation(store: Store, name: str, entrant: str, parent: str | None) -> None:
    """Record that the training run `name` produced `entrant` by training from `parent`.

    Nothing changes if `entrant` is already recorded as the product of a `train` run.
    """
    with store.transaction():
        if (stored := entrants.find(store, entrant)) is None or stored.is_trained:
            return
        found = entrants.find(store, parent) if parent else None
        trained = replace(
            stored, run_name=name, is_trained=True, parent_identity=found and found.identity, parent_is_guess=False
        )
        # If the user assigned another entrant to this run position beforehand, move that entrant to a new run.
        if other := entrants.at_same_position(store, trained):
            entrants.save(store, replace(other, run_name=free_name(name, entrants.run_names(store))))
        entrants.save(store, trained.with_given("run", "generation", "parent"))


def forget_empty(store: Store) -> None:
    """Delete the training runs that were inferred from registered checkpoints and have no entrants left."""
    store.execute("DELETE FROM runs WHERE NOT is_trained AND id NOT IN (SELECT run FROM entrants WHERE run NOT NULL)")


def checkpoint_path(store: Store, name: str) -> Path:
    """Return the path of a run's training checkpoint, which holds the optimiser state and the replay buffer."""
    usual = f"{file_name(name)}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.pt"
    return store.folder / "runs" / Path(store.value("SELECT checkpoint FROM runs WHERE name = ?", [name]) or usual).name


def change_checkpoint_path(store: Store, name: str) -> Path:
    """Assign a new file name to a run's training checkpoint, and return the new path.

    A checkpoint written to that path replaces the old checkpoint only if the transaction commits.
    """
    store.execute(
        "UPDATE runs SET checkpoint = ? WHERE name = ?", [f"{file_name(name)}-{secrets.token_hex(6)}.pt", name]
    )
    return checkpoint_path(store, name)


def lock_name(name: str) -> str:
    return f"the training run {name!r}"


def add_losses(store: Store, name: str, losses: list[Loss]) -> None:
    """Store a run's losses, first deleting any at the same or later steps, which a killed run may have left."""
    with store.transaction():
        run = store.value("SELECT id FROM runs WHERE name = ?", [name])
        store.execute("DELETE FROM losses WHERE run = ? AND step >= ?", [run, min(loss.step for loss in losses)])
        for loss in losses:
            store.insert("losses", {"run": run} | asdict(loss))
