"""Attributes: an entrant's named values, such as its learning rate or the samples that it was trained on."""

import math
import re
from contextlib import suppress

from records.files.writing import printable

AttributeValue = bool | int | float | str
Attributes = dict[str, AttributeValue]

RESERVED_ATTRIBUTES = ("run", "generation", "step")
"""An entrant has fields of these names, so no attribute may have one."""
MAX_ATTRIBUTES, MAX_TEXT_LENGTH = 100, 100
"""The most attributes that are taken from one checkpoint, and the longest name or text value."""


def attribute_value(text: str) -> AttributeValue:
    """Read text as a finite number or as `true` or `false` if it is one, and otherwise keep it as text."""
    if text in ("true", "false"):
        return text == "true"
    if text.isascii() and not re.search(r"_|^0[0-9]", text):  # `1_0` and `007` are names.
        with suppress(ValueError):
            return number if abs(number := int(text)) < 2**63 else text
        with suppress(ValueError):
            return real if math.isfinite(real := float(text)) else text
    return printable(text)
