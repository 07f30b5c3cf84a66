"""Writing stored games out as SGF files or as training data, and an entrant's weights as a file."""

from dataclasses import dataclass, field
from pathlib import Path

from arena.base.errors import UsageError
from arena.base.results import OMIT_IF_NONE, Result
from arena.entrants import roster
from records import games
from records.files import file_name, write_new
from records.store import Store


@dataclass(frozen=True)
class ExportResult(Result):
    """How many games were written. Training data also has `positions`, and an entrant's weights are in `file`."""

    games: int
    positions: int | None = field(default=None, metadata=OMIT_IF_NONE)
    file: str | None = field(default=None, metadata=OMIT_IF_NONE)
    sims: int | None = field(default=None, metadata=OMIT_IF_NONE)
    """With how many simulations those weights play here."""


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
    resolved = roster.look_up(store, name)
    if (weights := resolved.weights) is None:
        raise UsageError(f"{name!r} is not a network, so it has no weights")
    data, suffix = weights.read(), Path(weights.path).suffix
    if suffix == ".program":
        suffix = ".pt" if b"/constants.pkl" in data else ".pt2"  # TorchScript, or else torch.export
    return ExportResult(0, file=str(write_new(folder, file_name(name), data, suffix)), sims=resolved.entrant.sims)
