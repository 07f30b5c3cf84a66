"""Writing stored games out as SGF files or as training data, and an entrant's weights as a file."""

from dataclasses import dataclass, field
from pathlib import Path

from arena.base.errors import UsageError
from arena.base.results import OMIT_IF_NONE, Result
from arena.entrants import roster
from arena.entrants.registration.exported_settings import with_settings
from records.db import games
from records.db.database import Store
from records.files.writing import file_name, write_new


@dataclass(frozen=True)
class ExportResult(Result):
    """How many games were written. Training data also has `positions`, and an entrant's weights are in `file`."""

    games: int
    positions: int | None = field(default=None, metadata=OMIT_IF_NONE)
    file: str | None = field(default=None, metadata=OMIT_IF_NONE)
    sims: int | None = field(default=None, metadata=OMIT_IF_NONE)
    """With how many simulations those weights play. The file carries this, and the other search settings."""


def is_training_data(target: Path) -> bool:
    return target.suffix.lower() in (".npz", ".bin") and not target.is_dir()


def export(store: Store, which: games.Filter, target: Path) -> ExportResult:
    if is_training_data(target):
        from arena.games.training_data import export_rows  # Only this needs the compiled rules.

        return ExportResult(*export_rows(store, which, target), file=str(target))
    exported = 0
    for game in games.select(store, which):
        stem = f"{game.id:06d}-{file_name(game.doctor)}-v-{file_name(game.plague)}"
        write_new(target, stem, game.sgf_to_share.encode())
        exported += 1
    return ExportResult(exported)


def export_model(store: Store | None, name: str, folder: Path) -> ExportResult:
    """Write an entrant's weights and search settings as one file, which `register` makes the same player of."""
    resolved = roster.look_up(store, name)
    if (weights := resolved.weights) is None:
        raise UsageError(f"{name!r} is not a network, so it has no weights")
    data, suffix = weights.read(), Path(weights.path).suffix
    if suffix == ".program":
        suffix = ".pt" if b"/constants.pkl" in data else ".pt2"  # TorchScript, or else torch.export
    file = write_new(folder, file_name(name), with_settings(data, suffix, resolved.entrant), suffix)
    return ExportResult(0, file=str(file), sims=resolved.entrant.sims)
