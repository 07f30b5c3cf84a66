"""The trust store: a record of the commands, model files and classes named in databases that this user has agreed to
run.

A database can come from anyone, so it cannot certify its own code as safe. As in direnv, consent is recorded in the
user's data folder, with one file for each piece of code, named by the code's hash.
"""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from records.files.writing import atomic_write, printable
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_unsaved: set[Path] = set()
"""Trust store entries that could not be written to disk. They count as trusted until this process ends."""


@dataclass(frozen=True, slots=True)
class StoredCode:
    """Code that a database refers to and that would run with the user's privileges: a command, model file or class.

    Attributes:
        facts: Everything that determines what runs. If any of it changes, the user must consent again.
        description: What would run, as a phrase that follows an entrant's name in a message.
    """

    facts: tuple[object, ...]
    description: str

    @classmethod
    def of_command(cls, words: Sequence[str], folder: str | None, checkpoint: str | None = None) -> Self:
        """Describe a command line that runs in `folder`, or in the current folder if that is None.

        `checkpoint` is the key of the stored checkpoint, if any, whose path the command is given. The user's consent
        covers that checkpoint's contents too, because many frameworks run code when they load one.
        """
        line = " ".join(word if re.fullmatch(r"[\w/.={}-]+", word, re.ASCII) else shlex.quote(word) for word in words)
        facts, description = ("command", list(words), folder), f"runs `{line}` in {folder or 'the current folder'}"
        if checkpoint is None:
            return cls(facts, description)
        return cls((*facts, checkpoint), f"{description} on the stored checkpoint {checkpoint.partition('/')[2]}")

    @classmethod
    def of_file(cls, data: bytes, path: object) -> Self:
        """Describe a TorchScript or `torch.export` file. Consent depends on its contents, not on its path."""
        return cls(("file", hashlib.sha256(data).hexdigest()), f"loads {path}, an exported model that can run any code")

    @classmethod
    def of_class(cls, source: str, arguments: str) -> Self:
        """Describe a training run's custom network class. `arguments` holds the constructor's arguments as JSON."""
        return cls(("class", source, arguments), f"imports and calls {source} with the arguments {arguments}")

    @property
    def is_trusted(self) -> bool:
        return self.entry in _unsaved or os.path.lexists(self.entry)

    @property
    def entry(self) -> Path:
        """The file in the trust store whose existence records consent to this code."""
        return trust_folder() / hashlib.sha256(json.dumps(self.facts).encode()).hexdigest()


class UntrustedCode(ArenaError):
    """A call would run stored code that this user has neither registered nor trusted.

    Attributes:
        cause: The part of the message that shows what would run, without the advice to use `--trust`.
    """

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self._remedy = f"If you trust it, repeat the call with {option('trust', True)}, which is needed only once"

    def __str__(self) -> str:
        return f"{self.cause}. {self._remedy}"


def trust_folder() -> Path:
    """Return the folder of this user's trust store, following the XDG Base Directory Specification."""
    data = Path(os.environ.get("XDG_DATA_HOME", ""))
    if not data.is_absolute():
        data = Path("/", os.path.expanduser("~/.local/share"))  # noqa: PTH111 - `Path.home` raises without a home
    return data / "pathogen-arena" / "trusted"


@dataclass(frozen=True, slots=True)
class Consent:
    """Decides whether stored code may run during one command or library call.

    Attributes:
        is_given: Whether the user passed `--trust` or `trust=True`.
        tell: Called with a message that lists newly trusted code.
        warn: Called with a warning if the trust store cannot be written.
    """

    is_given: bool
    tell: Callable[[str], object]
    warn: Callable[[str], object]

    def require(self, code: Mapping[str, Sequence[StoredCode]]) -> None:
        """Check that code is trusted. If the user passed `trust`, add any untrusted code to the trust store.

        Args:
            code: The pieces of code, keyed by the name of the entrant or training run that they belong to.

        Raises:
            UntrustedCode: If any piece is untrusted and `trust` was not passed. The message lists every such piece.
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
        """Add code to the trust store. Use this for code that the user has supplied or approved."""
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
