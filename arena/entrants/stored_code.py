"""Finding the code that a player stored in the database would run, so that the user can be asked to trust it.

Such *stored code* is an outside program's command, or a model file that can execute code when it is loaded.
"""

from arena.execution.types import ResolvedEntrant
from players.networks.checkpoints.signatures import begins_like_onnx, begins_like_safetensors
from records.db import entrants, weights
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.db.weights import Weights
from records.trust import StoredCode

_GZIP = b"\x1f\x8b"


def can_run_code(data: bytes) -> bool:
    """Return whether loading a model file with these bytes may run code. Only safetensors and ONNX files cannot.

    The bytes are inspected because an untrusted database can misstate the format. Gzip is tested first, because a gzip
    header can also look like the start of a safetensors file, and the loader would decompress it.
    """
    return data.startswith(_GZIP) or not (begins_like_safetensors(data) or begins_like_onnx(data))


def code_in(file: Weights) -> list[StoredCode]:
    """Return a one-item list that describes a stored model if loading it can run code, and otherwise an empty list.

    Raises:
        ArenaError: If the model's file is missing or altered.
    """
    data = file.read()
    return [StoredCode.of_file(data, file.path)] if can_run_code(data) else []


def code_of(resolved: ResolvedEntrant) -> list[StoredCode]:
    """Return all the stored code that playing an entrant would run: its command, and any models that can run code.

    Raises:
        ArenaError: If the entrant's weights are missing or altered.
    """
    return [*_command_of(resolved.entrant), *(code for file in resolved.all_weights for code in code_in(file))]


def code_of_row(store: Store, entrant: Entrant) -> list[StoredCode]:
    """Return the stored code in an entrant's own command and model, skipping a model file that is missing or altered.

    Unlike `code_of`, this ignores the models of other entrants that play Doctor or Plague for a combined entrant.
    """
    file = weights.find(store, entrant.model or "")
    return [*_command_of(entrant), *(code_in(file) if file and file.is_intact() else [])]


def trust_networks(store: Store) -> None:
    """Require that the user trusts the code of every registered network.

    This is for callers that cannot know in advance which networks will be loaded.

    Raises:
        UntrustedCode: If any network can run code that the user has not trusted.
    """
    networks = (each for each in entrants.everyone(store) if each.kind is EntrantKind.NETWORK and not each.is_variant)
    store.consent.require({network.name: code_of_row(store, network) for network in networks})


def _command_of(entrant: Entrant) -> list[StoredCode]:
    return [StoredCode.of_command(entrant.command, entrant.folder, entrant.checkpoint)] if entrant.command else []
