"""Recognising safetensors and ONNX files, the two formats that cannot execute code, from their first bytes.

This module imports neither torch nor numba.
"""

import re


def begins_like_safetensors(head: bytes) -> bool:
    """Return whether a file's first bytes look like safetensors: an 8-byte header length, then the JSON
    header's `{`.
    """
    return head[4:9] == b"\0\0\0\0{"


def begins_like_onnx(head: bytes) -> bool:
    """Return whether a file's first bytes look like an ONNX protobuf: a small IR version, then another model field."""
    return bool(re.match(rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]", head))
