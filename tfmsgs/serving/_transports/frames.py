"""What gRPC puts on an HTTP/2 stream: headers, one length-prefixed message, and a status.

The rules are those of gRPC's PROTOCOL-HTTP2.md and http-grpc-status-mapping.md.
"""

from __future__ import annotations

import math
import struct
import zlib

from grpclib.metadata import USER_AGENT, decode_grpc_message
from grpclib.protocol import Stream
from h2.errors import ErrorCodes
from h2.exceptions import DenialOfServiceError, ProtocolError

from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.serving._endpoint import Endpoint, Metadata, header_pairs
from tfmsgs.serving._errors import ServingError, check_answer_size
from tfmsgs.tensorflow.error import Code

_PREFIX = struct.Struct(">?I")  # whether a message is compressed, and its length
_WINDOW_BITS = {"gzip": zlib.MAX_WBITS | 16, "deflate": zlib.MAX_WBITS}
_HTTP_CODES = {
    "400": Code.INTERNAL,
    "401": Code.UNAUTHENTICATED,
    "403": Code.PERMISSION_DENIED,
    "404": Code.UNIMPLEMENTED,
    **dict.fromkeys(["429", "502", "503", "504"], Code.UNAVAILABLE),
}
_RESET_CODES: dict[int, Code] = {
    ErrorCodes.REFUSED_STREAM: Code.UNAVAILABLE,
    ErrorCodes.CANCEL: Code.CANCELLED,
    ErrorCodes.ENHANCE_YOUR_CALM: Code.RESOURCE_EXHAUSTED,
    ErrorCodes.INADEQUATE_SECURITY: Code.PERMISSION_DENIED,
}


def request_headers(
    endpoint: Endpoint, route: str, timeout: float | None, metadata: Metadata
) -> list[tuple[str, str]]:
    return [
        (":method", "POST"),
        (":scheme", "https" if endpoint.tls else "http"),
        (":path", route),
        (":authority", endpoint.authority),
        *([] if timeout is None else [("grpc-timeout", timeout_header(timeout))]),
        ("te", "trailers"),
        ("content-type", "application/grpc"),
        ("user-agent", USER_AGENT),
        ("grpc-accept-encoding", "identity,deflate,gzip"),
        *header_pairs(metadata),
    ]


def timeout_header(seconds: float) -> str:
    """Round up, in at most eight digits, so that the server never gives up before the client."""
    milliseconds = max(1, math.ceil(seconds * 1000))
    return f"{milliseconds}m" if milliseconds < 10**8 else f"{math.ceil(seconds)}S"


def prefixed(message: bytes) -> bytes:
    return _PREFIX.pack(False, len(message)) + message


async def receive(stream: Stream, address: str) -> bytes | None:
    """Return the message of an answer, or None if it has none. Raise the status of a failure."""
    headers = dict(await stream.recv_headers())
    if "grpc-status" in headers:  # the answer consists of its trailers
        raise_status(headers)
        return None
    status, content_type = headers.get(":status", ""), headers.get("content-type", "")
    if status != "200" or not content_type.startswith("application/grpc"):
        reason = f"{address} answered with HTTP status {status} and {content_type!r}, not with gRPC"
        raise ServingError(_HTTP_CODES.get(status, Code.UNKNOWN), reason)
    try:
        is_compressed, message = False, None
        if prefix := await stream.recv_data(_PREFIX.size):
            is_compressed, size = _PREFIX.unpack(prefix)
            check_answer_size(size, address)
            message = await stream.recv_data(size)
            is_whole = len(message) == size and not await stream.recv_data(1)
        else:
            is_whole = True
    except AssertionError:  # how grpclib reports a stream that ends early
        is_whole = False
    trailers = dict(stream.trailers or ())
    raise_status(trailers)
    if not is_whole or "grpc-status" not in trailers:
        raise ServingError(Code.INTERNAL, f"the answer of {address} is cut short, or goes on")
    if is_compressed and message is not None:
        return _decompressed(message, headers.get("grpc-encoding", "identity"), address)
    return message


def raise_status(trailers: dict[str, str]) -> None:
    """Raise if there is a status, and it is not OK."""
    if (status := trailers.get("grpc-status", "0")) != "0":
        code = int(status) if status.isdecimal() and len(status) < 3 else Code.UNKNOWN
        raise ServingError(code, decode_grpc_message(trailers.get("grpc-message", "")))


def reset_error(code: int, address: str) -> ServingError:
    reason = f"{address} reset the call with HTTP/2 error {int(code)}"
    return ServingError(_RESET_CODES.get(code, Code.INTERNAL), reason)


def protocol_error(error: ProtocolError, address: str) -> ServingError:
    # h2 stops at a number of frames, or of bytes, whichever it meets first.
    if isinstance(error, DenialOfServiceError) or "continuation frames" in str(error):
        reason = f"the headers or the error text of {address} are past the limit of 1 MiB"
        return ServingError(Code.RESOURCE_EXHAUSTED, reason)
    return ServingError(Code.INTERNAL, f"{address} broke the rules of HTTP/2: {error}")


def _decompressed(message: bytes, encoding: str, address: str) -> bytes:
    if encoding not in _WINDOW_BITS:
        reason = f"{address} compresses with {encoding!r}; set it to gzip, deflate or none"
        raise ServingError(Code.INTERNAL, reason)
    inflater = zlib.decompressobj(_WINDOW_BITS[encoding])
    try:
        message = inflater.decompress(message, MAX_SIZE + 1)
    except zlib.error:
        message = b""
    check_answer_size(len(message), address)
    if not inflater.eof:
        raise ServingError(Code.INTERNAL, f"the {encoding} data from {address} is damaged")
    return message
