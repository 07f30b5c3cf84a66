"""Encoding messages as msgpack, and checking incoming ones against their schemas."""

from functools import cache
from typing import Any, TypeVar, get_args

import msgpack
import msgspec

from referee.server.protocol import MAX_GAMES, VERSION, Code, Error, Hello, Message, Refusal, Request

M = TypeVar("M", bound=Message)

MAX_REQUEST_BYTES = 256 * 1024
MAX_FRAME_BYTES = 8 * 1024 * 1024
"""The largest frame that ZeroMQ reads. A larger one drops the connection, so no error can be sent."""

_REQUESTS: dict[str, type[Request]] = {kind.__struct_config__.tag: kind for kind in get_args(Request)}


def pack(message: msgspec.Struct, errors: str = "surrogateescape") -> bytes:
    """Encode a message as msgpack. `errors` is the codec error handler for text that is not valid UTF-8, such as some
    paths.
    """
    try:
        return msgspec.msgpack.encode(message)
    except UnicodeEncodeError:
        return bytes(msgpack.packb(msgspec.to_builtins(message, builtin_types=(bytes,)), unicode_errors=errors))


def typed(fields: object, kind: Any) -> Any:
    """Convert decoded msgpack to the type `kind`, strictly: `True` and `1.0` are not integers, and a string is not
    bytes.
    """
    return msgspec.convert(fields, kind, builtin_types=(bytes,))


def unpack_request(frames: list[bytes]) -> Request:
    """Decode and validate a player's request.

    Raises:
        Refusal: If the request is invalid. The message never quotes the input.
    """
    if len(frames) != 1:
        raise Refusal(Code.MALFORMED, f"a message must be one ZeroMQ frame, not {len(frames)}")
    fields = _unpack_map(frames[0])
    name = fields.get("type")
    if not isinstance(name, str):
        raise Refusal(Code.MALFORMED, "a message must have a `type` field that is a string")
    if name not in _REQUESTS:
        raise Refusal(Code.UNKNOWN_TYPE, f"unknown request type; `type` must be one of {', '.join(_REQUESTS)}")
    # Another version may have other fields, so the version is judged before them.
    if _REQUESTS[name] is Hello and type(fields.get("protocol")) is int and fields["protocol"] != VERSION:
        raise Refusal(Code.UNSUPPORTED_PROTOCOL, f"this referee supports only protocol version {VERSION}")
    try:
        request: Request = typed(fields, _REQUESTS[name])
    except msgspec.ValidationError as error:
        raise Refusal(Code.MALFORMED, f"{name}: {error}") from None
    return request


def _unpack_map(frame: bytes) -> dict[str, object]:
    if len(frame) > MAX_REQUEST_BYTES:
        raise Refusal(Code.TOO_LARGE, f"a request may have at most {MAX_REQUEST_BYTES} bytes, not {len(frame)}")
    try:
        fields = msgpack.unpackb(frame, max_array_len=MAX_GAMES, max_map_len=MAX_GAMES)
    except msgpack.StackError:
        raise Refusal(Code.TOO_LARGE, "the message is nested too deeply") from None
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException) as error:
        if "exceeds max_" in str(error):
            raise Refusal(Code.TOO_LARGE, f"an array or map may have at most {MAX_GAMES} entries") from None
        raise Refusal(Code.MALFORMED, "the message cannot be decoded; send one msgpack map with string keys") from None
    if not isinstance(fields, dict) or not all(type(key) is str for key in fields):
        raise Refusal(Code.MALFORMED, "a message must be a msgpack map with string keys")
    return fields


def unpack_reply(frame: bytes, kind: type[M]) -> M:
    """Decode the referee's reply, which should have the type `kind`.

    Raises:
        Refusal: If the reply is an `error`, or does not match its schema.
    """
    try:
        reply: M | Error = _reply_decoder(kind).decode(frame)
    except (ValueError, RecursionError, msgspec.DecodeError):
        raise Refusal(
            Code.MALFORMED,
            f"the referee's reply is not a valid `{kind.__struct_config__.tag}` message of protocol version {VERSION}",
        ) from None
    if isinstance(reply, Error):
        raise Refusal(reply.code, reply.message)
    return reply


@cache
def _reply_decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind | Error)
