"""Entrant attributes: key-value metadata such as a network's learning rate or its number of training samples."""

import math
import re
from contextlib import suppress

from records.files.writing import printable

AttributeValue = bool | int | float | str
Attributes = dict[str, AttributeValue]

RESERVED_ATTRIBUTES = ("run", "generation", "step")
"""Names that cannot be used for attributes, because entrants have fields with these names."""
MAX_ATTRIBUTES, MAX_TEXT_LENGTH = 100, 100
"""The maximum number of attributes read from one checkpoint, and the maximum length of a name or text value."""


def attribute_value(text: str) -> AttributeValue:
    """Parse text as a boolean (`true` or `false`), an integer or a finite float. Return any other text as a string."""
    if text in ("true", "false"):
        return text == "true"
    if text.isascii() and not re.search(r"_|^0[0-9]", text):  # Keep `1_0` and `007` as text.
        with suppress(ValueError):
            return number if abs(number := int(text)) < 2**63 else text
        with suppress(ValueError):
            return real if math.isfinite(real := float(text)) else text
    return printable(text)
