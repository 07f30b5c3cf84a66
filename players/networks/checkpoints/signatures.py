"""The first bytes of the two formats that can run no code. Neither torch nor numba is imported."""

import re


def begins_like_safetensors(head: bytes) -> bool:
    """The length of a header, then its opening brace."""
    return head[4:9] == b"\0\0\0\0{"


def begins_like_onnx(head: bytes) -> bool:
    """A protocol buffer whose first field is a small version number, and whose second is one of a model's."""
    return bool(re.match(rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]", head))
