"""The trust store: which of the code that databases hold this user has agreed to run.

A database can come from anybody, so it cannot vouch for its own code. As in direnv, the consent is kept in the user's
data folder, as one file for each piece of code, named by its hash.
"""

import hashlib
import json
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from records.files.writing import atomic_write, printable
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_unsaved: set[Path] = set()
"""Entries that could not be written. They hold until this process ends."""


@dataclass(frozen=True, slots=True)
class StoredCode:
    """Something stored that runs with the user's rights.

    Attributes:
        facts: All that decides what runs. Consent to one set of facts covers no other.
        description: What would run, as a phrase that follows an entrant's name.
    """

    facts: tuple[object, ...]
    description: str

    @classmethod
    def of_command(cls, words: Sequence[str], folder: str | None) -> Self:
        return cls(("command", list(words), folder), f"runs `{shlex.join(words)}` in {folder or 'the current folder'}")

    @classmethod
    def of_file(cls, data: bytes, path: object) -> Self:
        """A TorchScript or `torch.export` file, which is known by its contents wherever it lies."""
        return cls(("file", hashlib.sha256(data).hexdigest()), f"loads {path}, a saved program that can run any code")

    @classmethod
    def of_class(cls, source: str, arguments: str) -> Self:
        """The class of a training run's network, with its arguments as JSON."""
        return cls(("class", source, arguments), f"imports and calls {source} with the arguments {arguments}")

    @property
    def is_trusted(self) -> bool:
        return self.entry in _unsaved or os.path.lexists(self.entry)

    @property
    def entry(self) -> Path:
        """The file in the trust store that stands for the consent."""
        return trust_folder() / hashlib.sha256(json.dumps(self.facts).encode()).hexdigest()


class UntrustedCode(ArenaError):
    """A call would run stored code that this user has neither registered nor trusted.

    Attributes:
        cause: The message without its remedy. It shows what would run.
    """

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self._remedy = f"If you trust it, repeat the call with {option('trust', True)}, which is needed only once"

    def __str__(self) -> str:
        return f"{self.cause}. {self._remedy}"


def trust_folder() -> Path:
    """Return the folder of this user's trust store, by the XDG Base Directory Specification."""
    data = Path(os.environ.get("XDG_DATA_HOME", ""))
    if not data.is_absolute():
        data = Path("/", os.path.expanduser("~/.local/share"))  # noqa: PTH111 - `Path.home` raises without a home
    return data / "pathogen-arena" / "trusted"


@dataclass(frozen=True, slots=True)
class Consent:
    """Decides, for one call, whether stored code may run.

    Attributes:
        is_given: Whether the call was given `trust`.
        tell: Is told what has become trusted.
        warn: Is told if that could not be saved.
    """

    is_given: bool
    tell: Callable[[str], object]
    warn: Callable[[str], object]

    def require(self, code: Mapping[str, Sequence[StoredCode]]) -> None:
        """Make sure that this code may run. If the call was given `trust`, it is trusted from now on.

        Args:
            code: The code, by the name of the entrant or training run that it belongs to.

        Raises:
            UntrustedCode: If any is not trusted. The message shows all that `trust` would allow.
        """
        owners: dict[Path, tuple[str, StoredCode]] = {}
        for name, pieces in code.items():
            for piece in pieces:
                if not piece.is_trusted:
                    owners.setdefault(piece.entry, (name, piece))
        if not owners:
            return
        shown = printable("; ".join(f"{name!r} {piece.description}" for name, piece in owners.values()))
        if not self.is_given:
            raise UntrustedCode(f"refusing to run code that you have not registered or trusted: {shown}")
        self.tell(f"Trusted from now on: {shown}.")
        for _, piece in owners.values():
            self.remember(piece)

    def remember(self, code: StoredCode) -> None:
        """Trust code that the user has supplied."""
        if code.is_trusted:
            return
        try:
            atomic_write(code.entry, f"{printable(code.description)}\n".encode(), private=True)
        except ArenaError as error:
            _unsaved.add(code.entry)
            self.warn(
                f"later calls will need {option('trust', True)} for this code ({error}); set XDG_DATA_HOME to a"
                " folder that you can write to"
            )
