"""Finding the code that a stored entrant would run: its command, or its networks' files that are programs."""

from arena.execution.types import ResolvedEntrant
from players.networks.checkpoints.signatures import begins_like_onnx, begins_like_safetensors
from records.db import entrants, weights
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.db.weights import Weights
from records.trust import StoredCode

_GZIP = b"\x1f\x8b"


def can_run_code(data: bytes) -> bool:
    """Return whether loading a model's file may run code. Its bytes decide, since a database can misstate its format.

    A gzip header can also pass for the start of a safetensors file, and the reader would unpack it.
    """
    return data.startswith(_GZIP) or not (begins_like_safetensors(data) or begins_like_onnx(data))


def code_in(file: Weights) -> list[StoredCode]:
    """Return the code in a stored model. Raises `ArenaError` if its file is missing or altered."""
    data = file.read()
    return [StoredCode.of_file(data, file.path)] if can_run_code(data) else []


def code_of(resolved: ResolvedEntrant) -> list[StoredCode]:
    """Return all that playing this entrant would run. Raises `ArenaError` if its weights are missing or altered."""
    return [*_command_of(resolved.entrant), *(code for file in resolved.all_weights for code in code_in(file))]


def code_of_row(store: Store, entrant: Entrant) -> list[StoredCode]:
    """Return the code that is stored for this entrant itself. Missing or altered weights are passed over."""
    file = weights.find(store, entrant.model or "")
    return [*_command_of(entrant), *(code_in(file) if file and file.is_intact() else [])]


def trust_networks(store: Store) -> None:
    """Require consent to the code of every registered network, for a caller that cannot know which will be loaded."""
    networks = (each for each in entrants.everyone(store) if each.kind is EntrantKind.NETWORK and not each.is_variant)
    store.consent.require({network.name: code_of_row(store, network) for network in networks})


def _command_of(entrant: Entrant) -> list[StoredCode]:
    return [StoredCode.of_command(entrant.command, entrant.folder)] if entrant.command else []
