"""The part of `arena merge` that copies another database's entrants (rated players) and their weights."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Notice
from arena.base.text import listed
from arena.entrants import checkpoint_copies
from arena.entrants.matching import EntrantMatcher, NameChoices, NameClash
from arena.entrants.stored_code import can_run_code, code_of_row
from arena.housekeeping.merge_runs import RunMerger
from arena.housekeeping.options import MergeOptions
from players.networks.checkpoints.signatures import begins_like_onnx
from records.db import entrants, models, program_files, weights
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.transfer import arrivals
from records.transfer.identities import split_variant
from referee.support.errors import ArenaError
from referee.support.suggestions import option


class EntrantMerger:
    """Matches the source database's entrants to the destination's, and stores the new ones. Use it in a transaction.

    Attributes:
        names: Maps each entrant's name in the source to its names in the destination, as `RowCopier` expects.
        added: The destination names of the entrants that are new.
    """

    def __init__(self, context: Context, source: Store, options: MergeOptions) -> None:
        self._store, self._source, self._options, self._emit = context.store, source, options, context.emit
        self.names: dict[str, list[str]] = {}
        self.added: list[str] = []
        self._untrusted: list[str] = []
        self._lost: list[str] = []

    def merge(self, runs: RunMerger) -> None:
        """Merge all entrants. `runs` supplies the destination names of their training runs."""
        run_names = runs.names_of_all_runs()
        theirs = sorted(entrants.everyone(self._source), key=lambda entrant: entrant.is_variant)
        theirs = [replace(each, run_name=run_names.get(each.run_name or "")) for each in theirs]
        matched = self._match_all(theirs, runs)
        for entrant in theirs:
            self._bring_in(matched[entrant.name], entrant)
        for entrant in matched.values():  # A parent may have been stored after its child.
            stored = entrants.find(self._store, entrant.name)
            if stored and entrant.parent_identity and not stored.parent_identity:
                parent = {"parent_identity": entrant.parent_identity, "parent_is_guess": entrant.parent_is_guess}
                entrants.save(self._store, replace(stored, **parent))
        if self._lost and not self._options["without_weights"]:
            raise ArenaError(
                f"nothing was merged, as the weights of {listed(self._lost)} in {self._source.folder} are missing or"
                f" altered; put that folder beside the database, or take just their games with"
                f" {option('without_weights', True)}"
            )
        if self._options["trust"]:
            self._store.consent.require({self.names[each.name][0]: code_of_row(self._source, each) for each in theirs})
        why_not_trusted = f"an entrant that runs code can play here only after a merge with {option('trust', True)}"
        for entrant in theirs:
            if entrant.name in self._untrusted:
                pieces = code_of_row(self._source, entrant)
                why_not_trusted += "".join(f"; {entrant.name!r} {code.description}" for code in pieces)
        for names, why in ((self._untrusted, why_not_trusted), (self._lost, "their weights are missing or altered")):
            if names:
                self._emit(Notice(f"merged {listed(names)} by name and games only: {why}", logging.WARNING))

    def _match_all(self, theirs: list[Entrant], runs: RunMerger) -> dict[str, Entrant]:
        """Return each source entrant as it will be stored, keyed by source name. Report name clashes in one error."""
        given = NameChoices.of(self._options).names
        _check_given_names(given, {entrant.name: entrant for entrant in theirs}, self._source.path)
        choices = NameChoices({**runs.generation_names(), **given}, self._options["prefix"])
        matcher = EntrantMatcher(self._store, choices, runs.will_need)
        strangers = [
            each.name for each in theirs if not matcher.names_of(each) and each.kind is not EntrantKind.BUILTIN
        ]
        met_as = arrivals.players_of_shared_games(self._store, self._source, strangers)
        matched, clashes = {}, list[NameClash]()
        for entrant in theirs:
            try:
                if not (clashes and entrant.is_variant):
                    matched[entrant.name] = matcher.match(entrant, met_as.get(entrant.name))
                    self.names[entrant.name] = [matched[entrant.name].name, *matcher.names_of(entrant)]
            except NameClash as clash:
                clashes.append(clash)
        if clashes:
            names, could_be_ours = [c.names[0] for c in clashes], [name for c in clashes for name in c.could_be_ours]
            raise ArenaError(f"nothing was merged, as {NameClash(names, could_be_ours)}")
        return {name: matcher.named(entrant.name) or entrant for name, entrant in matched.items()}

    def _bring_in(self, matched: Entrant, theirs: Entrant) -> None:
        """Store one entrant in the destination database, and copy its weights if needed.

        Args:
            matched: The entrant as it is to be stored, with its name in the destination.
            theirs: The same entrant as the source database records it.
        """
        ours = entrants.find(self._store, matched.name)
        if ours is None:
            self.added.append(matched.name)
        original = entrants.with_identity(self._store, split_variant(matched.identity)[0])
        if matched.is_variant and original:
            program = {"command": original.command, "folder": original.folder, "checkpoint": original.checkpoint}
            matched = replace(matched, kind=original.kind, **program)
        elif ours is None or ours.kind is not matched.kind:
            matched = self._as_far_as_trusted(matched)
        elif theirs.kind is EntrantKind.NETWORK and models.read_intact(self._store, theirs.model or "") is None:
            self._copy_weights(matched)
        elif theirs.checkpoint and matched.checkpoint and theirs.sha256 == matched.sha256:
            self._copy_checkpoint(theirs, matched.checkpoint)
        if (ours is None or ours.run_name is None) and entrants.at_same_position(self._store, matched):
            matched = replace(matched, run_name=None, is_trained=False)  # A different network has that run position.
        entrants.save(self._store, matched)

    def _as_far_as_trusted(self, theirs: Entrant) -> Entrant:
        """Return the part of a source entrant that is safe to store, and copy its weights.

        The public key is always dropped. An entrant that runs untrusted code or has no weights is stored as a name
        only: it keeps its games but cannot play.
        """
        entrant = replace(theirs, public_key=None)
        name_only = replace(entrant, kind=EntrantKind.IMPORTED, command=None, folder=None, checkpoint=None)
        if theirs.command is not None and not self._options["trust"]:
            self._untrusted.append(theirs.name)
            return name_only
        if theirs.checkpoint:
            return entrant if self._copy_checkpoint(theirs, theirs.checkpoint) else name_only
        return name_only if theirs.kind is EntrantKind.NETWORK and not self._copy_weights(theirs) else entrant

    def _copy_checkpoint(self, theirs: Entrant, key: str) -> bool:
        """Copy the checkpoint file or folder that an outside program plays with to the destination database.

        Nothing is copied if the destination already has an intact copy.

        Args:
            theirs: The program's entrant in the source database.
            key: The name under which the destination stores the checkpoint, which contains the hash of its contents.

        Returns:
            True if the destination has the checkpoint afterwards, and False if the source's copy is missing or altered.
        """
        if checkpoint_copies.is_intact(self._store, key):
            return True
        if not (theirs.checkpoint and checkpoint_copies.is_intact(self._source, theirs.checkpoint)):
            self._lost.append(theirs.name)
            return False
        original = program_files.path_of(self._source, theirs.checkpoint)
        with checkpoint_copies.staged_copy(self._store, original, key) as move_into_place:
            move_into_place()
        return True

    def _copy_weights(self, entrant: Entrant) -> bool:
        """Copy an entrant's weights from the source if needed, and return whether the destination has them afterwards.

        Whether the file can run code is determined from its contents, because the source database is not trusted.
        """
        sha256 = entrant.model or ""
        if models.read_intact(self._store, sha256) is not None:
            return True
        data = models.read_intact(self._source, sha256) if re.fullmatch(r"[0-9a-f]{64}", sha256) else None
        if not data or (file := weights.find(self._source, sha256)) is None:
            self._lost.append(entrant.name)
            return False
        suffix = ".program" if can_run_code(data) else ".onnx" if begins_like_onnx(data) else ".safetensors"
        if suffix == ".program" and not self._options["trust"]:
            self._untrusted.append(entrant.name)
            return False
        source = weights.source_of(self._source, sha256)
        weights.save(
            self._store, sha256, data, suffix=suffix, layout=file.layout, parameters=file.parameters, source=source
        )
        return True


def _check_given_names(given: Mapping[str, str], theirs: Mapping[str, Entrant], source: Path) -> None:
    """Raise `UsageError` if `--map` names an entrant that the source lacks or that cannot be renamed."""
    for old, new in given.items():
        if old not in theirs:
            raise UsageError(
                f"{option('map')} names {old!r}, which {source} does not have; use an entrant's name from that database"
            )
        if new != old and (theirs[old].kind is EntrantKind.BUILTIN or theirs[old].is_variant):
            raise UsageError(
                f"{old!r} is a built-in, or is named after another entrant, so it keeps its name; "
                f"remove it from {option('map')}"
            )
