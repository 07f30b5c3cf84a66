"""Export of stored games as SGF files or training data, and of an entrant's weights as a model file."""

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
    """A summary of what `Arena.export` wrote.

    Attributes:
        games: The number of games written. It is 0 when a model was exported.
        positions: The number of training positions written. None unless training data was exported.
        file: The path of the training data or of the model file. None when SGF files were exported.
        sims: The number of search simulations that the exported model plays with. The model file stores this with the
            other search settings. None unless a model was exported.
    """

    games: int
    positions: int | None = field(default=None, metadata=OMIT_IF_NONE)
    file: str | None = field(default=None, metadata=OMIT_IF_NONE)
    sims: int | None = field(default=None, metadata=OMIT_IF_NONE)


def is_training_data(target: Path) -> bool:
    """Return whether an export target names a training-data file (.npz or .bin) and not a folder for SGF files."""
    return target.suffix.lower() in (".npz", ".bin") and not target.is_dir()


def export(store: Store, which: games.Filter, target: Path) -> ExportResult:
    """Write the selected games to `target`: as training data if it is a .npz or .bin file, else as one SGF
    file each.
    """
    if is_training_data(target):
        from arena.games.training_data import export_rows  # Imported late: it loads the compiled rules.

        return ExportResult(*export_rows(store, which, target), file=str(target))
    exported = 0
    for game in games.select(store, which):
        stem = f"{game.id:06d}-{file_name(game.doctor)}-v-{file_name(game.plague)}"
        write_new(target, stem, game.sgf_to_share.encode())
        exported += 1
    return ExportResult(exported)


def export_model(store: Store | None, name: str, folder: Path) -> ExportResult:
    """Write an entrant's weights and search settings to one file in `folder`.

    Registering that file in another database gives an entrant that plays identically.

    Raises:
        UsageError: If the entrant is not a network.
    """
    resolved = roster.look_up(store, name)
    if (weights := resolved.weights) is None:
        raise UsageError(f"{name!r} is not a network, so it has no weights to export")
    data, suffix = weights.read(), Path(weights.path).suffix
    if suffix == ".program":
        suffix = ".pt" if b"/constants.pkl" in data else ".pt2"  # TorchScript is .pt, torch.export .pt2.
    file = write_new(folder, file_name(name), with_settings(data, suffix, resolved.entrant), suffix)
    return ExportResult(0, file=str(file), sims=resolved.entrant.sims)
