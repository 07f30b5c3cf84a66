"""Making entrants. A name, once given, always stands for the same play."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from arena import defaults
from arena.entrants import naming
from arena.entrants.roster import registered
from arena.errors import UsageError
from players.agents.builtins import is_reserved
from players.search.settings import SEARCH_VERSION
from records import entrants, weights
from records.entrants import Entrant, EntrantKind
from records.files import files_under
from records.store import Store
from referee.errors import ArenaError

if TYPE_CHECKING:
    from players.networks.model import Model


@dataclass(frozen=True, slots=True)
class RegisterOptions:
    name: str | None = None
    generation: int | None = None
    sims: int = defaults.SIMS
    precision: str = "fp32"
    gated: bool = False
    trust: bool = False


@dataclass(frozen=True, slots=True)
class Registration:
    entrant: Entrant
    is_new: bool
    description: str = ""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        entrant = self.entrant
        details = [self.description, "" if entrant.generation is None else f"generation {entrant.generation}"]
        if entrant.model:
            details += [f"{entrant.sims} simulations", entrant.precision or "", entrant.model[:12]]
        verb = "Registered" if self.is_new else "Already registered as"
        return f"{verb} {entrant.name}: {', '.join(filter(None, details))}"


def check_free_name(name: str) -> str:
    try:
        entrants.check_name(name)
    except ArenaError as error:
        raise UsageError(str(error)) from None
    if is_reserved(name) or name == entrants.UNKNOWN:
        raise UsageError(f"{name!r} is reserved: it is a built-in's name, or ends like the copy `NAME~2`")
    return name


def checkpoints_under(paths: Iterable[Path]) -> Iterator[Path]:
    """Files that are named, and those in folders whose names look like checkpoints'."""
    return (file for file, is_named in files_under(paths) if is_named or naming.is_checkpoint_name(file))


def register_file(store: Store, path: Path, wishes: RegisterOptions) -> Registration:
    from players.networks.model import read_model

    model = read_model(path, trust=wishes.trust, gated=wishes.gated)
    try:
        return register_model(store, model, path, wishes)
    except ArenaError as error:
        raise ArenaError(f"{path}: {error}") from None


def register_model(store: Store, model: "Model", source: Path, wishes: RegisterOptions) -> Registration:
    from players.networks.network import Network
    from referee.runtime.warm_up import warm_up

    if model.layout.rates_setups_for:
        raise ArenaError("this is a set-up predictor, not a player; use it with `arena setups predict`")
    Network(model, wishes.precision).evaluate([warm_up()])
    sha256, notes = model.sha256, list(model.notes)
    generation = naming.generation_of(source) if wishes.generation is None else wishes.generation
    entrant = Entrant(
        wishes.name or "", EntrantKind.NETWORK, generation, sha256, wishes.sims, wishes.precision, SEARCH_VERSION
    )
    with store.transaction():
        twins = [known for known in registered(store) if known.is_playable and known.strength == entrant.strength]
        twin = next((known for known in twins if known.name == wishes.name), twins[0] if twins else None)
        if twin is None:
            entrant = _claim(store, replace(entrant, name=wishes.name or _derive_name(store, entrant, source)), notes)
        else:
            entrant = twin
            if wishes.name not in (None, twin.name):
                notes.append(f"no entrant {wishes.name!r} was made; `{twin.name}~2` is a copy for a null test")
            if wishes.generation not in (None, twin.generation) and wishes.name in (None, twin.name):
                entrants.save(store, entrant := replace(twin, generation=wishes.generation))
                notes.append(f"its generation is now {wishes.generation}")
            if twin.retired:
                notes.append(f"it is retired; `arena retire --undo {twin.name}` brings it back")
        suffix = ".program" if model.layout.is_program else ".safetensors"
        about = {"layout": model.layout.to_json(), "parameters": model.parameters, "source": source.absolute()}
        if weights.keep(store, sha256, model.to_bytes(), suffix=suffix, **about):  # type: ignore[arg-type]
            notes.append("its stored weights were missing or altered, and have been restored")
    size = "" if model.layout.is_program else f", {model.parameters:,} parameters"
    return Registration(entrant, twin is None, f"{model.layout}{size}", tuple(notes))


def register_outsider(store: Store, entrant: Entrant, description: str) -> Registration:
    with store.transaction():
        known = entrants.find(store, entrant.name)
        if known and (known.kind, known.command, known.ports) == (entrant.kind, entrant.command, entrant.ports):
            if known.folder == entrant.folder:
                return Registration(known, False, description)
            raise ArenaError(f"the name {entrant.name!r} is taken by the same command run in {known.folder}")
        notes: list[str] = []
        return Registration(_claim(store, entrant, notes), True, description, tuple(notes))


def _can_take_over(known: Entrant, entrant: Entrant) -> bool:
    """A name from imported games is free for the same model, or for any if those games gave none."""
    return known.kind is EntrantKind.IMPORTED and (known.model is None or known.strength == entrant.strength)


def _claim(store: Store, entrant: Entrant, notes: list[str]) -> Entrant:
    if known := entrants.find(store, entrant.name):
        if not _can_take_over(known, entrant):
            same_weights = known.model is not None and known.model == entrant.model
            holder = (
                f"these weights with {known.sims} simulations in {known.precision}" if same_weights else "other weights"
            )
            holder = holder if known.model else "another entrant"
            raise ArenaError(f"the name {entrant.name!r} is taken by {holder}; give another --name")
        notes.append(f"the imported games of {entrant.name!r} now count as this entrant's")
        if entrant.generation is None:
            entrant = replace(entrant, generation=known.generation)
    entrants.save(store, entrant)
    return entrant


def _derive_name(store: Store, entrant: Entrant, source: Path) -> str:
    has_siblings = any(known.model == entrant.model and known.is_playable for known in registered(store))
    sims = entrant.sims if has_siblings and entrant.sims != defaults.SIMS else None
    names = list(naming.names_for(source, sims, entrant.precision if entrant.precision != "fp32" else None))
    if has_siblings:
        names.insert(1, next(naming.names_for(source, entrant.sims)))
    for name in (*names, *(f"{names[0]}-{(entrant.model or '')[:digits]}" for digits in (6, 40))):
        known = entrants.find(store, name)
        if not is_reserved(name) and (known is None or (known.model and _can_take_over(known, entrant))):
            return name
    raise ArenaError("every name that its path suggests is taken; give a --name")
