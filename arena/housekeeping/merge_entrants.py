"""Which of another database's entrants are ours, and bringing in the rest with their weights."""

import logging
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from arena.entrants import roster
from arena.entrants.kinds import kind_of
from arena.entrants.registering import check_free_name
from arena.errors import UsageError
from arena.events import Emit, Notice
from arena.housekeeping.merge_runs import runs_only_here
from arena.text import listed
from players.agents import builtins
from players.networks.checkpoints.signatures import begins_like_onnx, begins_like_safetensors
from records import entrants, weights
from records.entrants import Entrant, EntrantKind
from records.store import Store
from referee.errors import ArenaError
from referee.runtime.wording import option


@dataclass(frozen=True, slots=True)
class MergeOptions:
    """`names` gives entrants of the other database new names, and `prefix` does so for any whose name is taken."""

    names: Mapping[str, str] = field(default_factory=dict)
    prefix: str | None = None
    trust: bool = False


class EntrantMerger:
    """Finds each source entrant's name here, and then stores the new ones. Call it within a transaction.

    Attributes:
        names: each source entrant's name in this database.
        added: those of them that are new.
        new_files: the weights that were written, which a failed merge removes again.
    """

    def __init__(self, store: Store, source: Store, options: MergeOptions, emit: Emit) -> None:
        self._store, self._source, self._options, self._emit = store, source, options, emit
        self._ours = {entrant.name: entrant for entrant in entrants.everyone(store)}
        self._theirs = {entrant.name: entrant for entrant in entrants.everyone(source)}
        self._other_runs = runs_only_here(store, source)
        self.names: dict[str, str] = {}
        self.added: list[str] = []
        self.new_files: list[Path] = []
        self._untrusted: list[str] = []

    def run(self) -> None:
        self._choose_names()
        for name, entrant in self._theirs.items():
            self._bring_in(replace(entrant, name=self.names[name]))
        if self._untrusted:
            why = f"an entrant that runs code can play here only after a merge with {option('trust', True)}"
            self._emit(Notice(f"merged {listed(self._untrusted)} by name and games only: {why}", logging.WARNING))

    def _choose_names(self) -> None:
        if unknown := [name for name in self._options.names if name not in self._theirs]:
            raise UsageError(f"{option('map')} names {unknown[0]!r}, which {self._source.path} does not have")
        bases = {name: base for name in self._theirs if (base := self._base_of(name))}
        by_strength: dict[object, list[str]] = {}
        for entrant in roster.registered(self._store):
            if entrant.model:
                by_strength.setdefault(entrant.strength, []).append(entrant.name)
        own = [entrant for entrant in self._theirs.values() if entrant.name not in bases]
        # Those that have the same name on both sides choose first, and no two may become one.
        for entrant in sorted(own, key=lambda entrant: entrant.name not in by_strength.get(entrant.strength, ())):
            is_matched = entrant.kind is not EntrantKind.BUILTIN and entrant.name not in self._options.names
            same = by_strength.get(entrant.strength, []) if is_matched else []
            if same:
                self.names[entrant.name] = entrant.name if entrant.name in same else same[0]
                same.remove(self.names[entrant.name])
        clashes = [
            entrant.name for entrant in own if entrant.name not in self.names and not self._assign_free_name(entrant)
        ]
        for name in sorted(bases, key=len) if not clashes else ():
            self.names[name] = self.names[bases[name]] + name[len(bases[name]) :]
            if not self._is_free_for(self.names[name], self._theirs[name], ignoring=name):
                clashes.append(name)
        if clashes:
            one, every = option("map", f"{clashes[0]}=NEW"), option("prefix", "other-")
            names = listed([*map(repr, clashes)], 5)
            raise ArenaError(
                f"nothing was merged, as other entrants here are, or will be, named {names}; "
                f"give a new name with {one}, or to all that clash with {every}"
            )

    def _base_of(self, name: str) -> str | None:
        """The entrant that this copy or `NAME@SIMS` is named after, and whose new name it follows."""
        base = builtins.original(name)
        if base not in self._theirs or base == name:
            base = builtins.split_sims(base)[0] if self._theirs[name].derived else name
        return base if base != name and base in self._theirs else None

    def _assign_free_name(self, entrant: Entrant) -> bool:
        """Give it the first name that is free of those that it may have, and say whether there was one."""
        given, prefix = self._options.names.get(entrant.name), self._options.prefix
        if given is not None and given != entrant.name:
            if entrant.kind is EntrantKind.BUILTIN:
                raise UsageError(f"{entrant.name!r} is a built-in, and keeps its name; rename the entrant here instead")
            check_free_name(given)
        names = [given] if given else [entrant.name]
        if prefix and not given and entrant.kind is not EntrantKind.BUILTIN:
            names.append(entrants.check_name(prefix + entrant.name))
        if name := next((name for name in names if self._is_free_for(name, entrant)), None):
            self.names[entrant.name] = name
        return name is not None

    def _is_free_for(self, name: str, theirs: Entrant, ignoring: str | None = None) -> bool:
        """Whether the name is unused here, or stands for the same player."""
        if any(taken == name and old != ignoring for old, taken in self.names.items()):
            return False
        if (ours := self._ours.get(name)) is None:
            run, _, number = name.rpartition("-")
            return not (run in self._other_runs and number.isdecimal())  # That run will need the name if it goes on.
        if ours.model and theirs.model:
            return ours.strength == theirs.strength
        if EntrantKind.IMPORTED in (ours.kind, theirs.kind):
            return all(not e.model or e.kind is not EntrantKind.IMPORTED for e in (ours, theirs))
        is_same_program = ours.command == theirs.command or theirs.name in self._options.names or ignoring is not None
        return ours.kind is theirs.kind and is_same_program

    def _bring_in(self, theirs: Entrant) -> None:
        ours = self._ours.get(theirs.name)
        if ours is None or (ours.kind is EntrantKind.IMPORTED and kind_of(theirs).is_playable):
            merged = self._without_what_is_untrusted(theirs)
            self.added += [theirs.name] * (ours is None)
        else:
            merged = ours
        tags = tuple(dict.fromkeys([*((ours and ours.tags) or ()), *(theirs.tags or ())])) or None
        generation = theirs.generation if ours is None or ours.generation is None else ours.generation
        entrants.save(
            self._store, replace(merged, generation=generation, note=(ours and ours.note) or theirs.note, tags=tags)
        )

    def _without_what_is_untrusted(self, theirs: Entrant) -> Entrant:
        """Without its secrets; and as a mere name, if it runs code that is not trusted or its weights are lost."""
        entrant = replace(
            theirs, secret=secrets.token_hex(16) if theirs.kind is EntrantKind.REMOTE else None, public_key=None
        )
        name_only = replace(entrant, kind=EntrantKind.IMPORTED, command=None, folder=None)
        if theirs.command is not None and not self._options.trust:
            self._untrusted.append(theirs.name)
            return name_only
        return name_only if theirs.kind is EntrantKind.NETWORK and not self._copy_weights(theirs) else entrant

    def _copy_weights(self, theirs: Entrant) -> bool:
        """Whether its weights are here now. The file itself says if it can run code, not the other database."""
        sha256 = theirs.model or ""
        if weights.find(self._store, sha256):
            return True
        file = weights.find(self._source, sha256) if re.fullmatch(r"[0-9a-f]{64}", sha256) else None
        try:
            data = file.read() if file else b""
        except ArenaError:
            data = b""
        if file is None or not data:
            why = f"its weights in {self._source.folder} are missing or altered"
            self._emit(Notice(f"{theirs.name} was merged as a name and games only: {why}", logging.WARNING))
            return False
        suffix = ".safetensors" if begins_like_safetensors(data) else ".onnx" if begins_like_onnx(data) else ".program"
        if suffix == ".program" and not self._options.trust:
            self._untrusted.append(theirs.name)
            return False
        layout, origin = self._source.execute("SELECT layout, source FROM models WHERE sha256 = ?", [sha256]).fetchone()
        self.new_files.append(self._store.folder / "weights" / f"{sha256}{suffix}")
        weights.save(self._store, sha256, data, suffix=suffix, layout=layout, parameters=file.parameters, source=origin)
        return True
