"""Recognising credentials among the values that a training script saved beside its weights.

A saved configuration often includes an API key, such as that of an experiment tracker. Saved values become an entrant's
attributes, which appear in backups, reports and CSV files, so these rules prefer to drop a harmless value.
"""

import re
from collections.abc import Sequence

from records.db.attributes import AttributeValue

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
"""One word of an identifier in snake_case, camelCase or capitals."""
_PASSWORD_WORD = re.compile(r"\w*(password|passwd|passphrase|secret|credential)s?|pwd|environ")
_TOKEN_WORD = re.compile(r"(api|access|auth|private)?(key|token)s?|auth|authorization|bearer|cookies?|webhooks?|dsn")
"""Words that mark a string as a credential. A number with such a name, as in `key_dim`, is a hyperparameter."""
_EMBEDDED = re.compile(r"://|(key|token|password|secret|bearer)[=: ]", re.IGNORECASE)
"""A URL, which may hold a password or be secret itself, or a credential within a command line or a header."""
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_REVISION_WORDS = {"commit", "git", "revision", "sha"}
_MIN_MEAN_WORD_LENGTH = 4
"""Random characters split into shorter words than this, and a name like `CosineAnnealingWarmRestarts` into longer."""


def may_be_credential(path: Sequence[str], value: AttributeValue) -> bool:
    """Return whether a saved value looks like a password, token or key, by its name or by its form.

    Args:
        path: The keys that lead to the value, such as `("config", "wandb", "api_key")`.
        value: The saved number or string.
    """
    words = {word.lower() for key in path for word in _WORD.findall(key)}
    if any(map(_PASSWORD_WORD.fullmatch, words)):
        return True
    if not isinstance(value, str):
        return False
    if any(map(_TOKEN_WORD.fullmatch, words)) or _EMBEDDED.search(value):
        return True
    return words.isdisjoint(_REVISION_WORDS) and any(map(_looks_random, _LONG_RUN.findall(value)))


def _looks_random(text: str) -> bool:
    return len(text) < _MIN_MEAN_WORD_LENGTH * len(_WORD.findall(text))
