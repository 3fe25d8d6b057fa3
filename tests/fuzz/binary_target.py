"""We accept the bytes that upb accepts, with the same value."""

import copy
import zlib

from tests.fuzz.messages import check_writers, random_seeds, split
from tests.runtime.samples import Grouped
from tests.runtime.test_changes import by_encoding
from tests.runtime.test_differential import check_against_upb
from tests.runtime.wire import read_everything
from tfmsgs import DecodeError, Message
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.formats.text.writer import to_text
from tfmsgs.google.protobuf import Any


def seeds():
    return random_seeds(lambda message: message.SerializeToString())


def check(data):
    cls, thorough, data = split(data)
    cls = Grouped if cls is Any else cls  # on the wire, an Any is only two strings
    if check_against_upb(cls, data) and thorough:
        message = cls.parse(data)
        check_equality_and_copies(cls, data)
        assert cls.parse(data).parse(data) == cls.parse(data + data)
        assert cls.parse(data).merge(message) == cls.parse(data + bytes(message))
        sorted_by_objects = codec.encode(message, True, True)  # which also makes NaNs alike
        in_bytes = cls.parse(data).SerializeToString(deterministic=True)
        assert codec.encode(cls.parse(in_bytes), False, True) == sorted_by_objects
        assert repr(message).startswith(cls.__qualname__)
        assert len(to_text(message, unknown_fields=True)) >= len(message.to_text())
        check_writers(message)
        message.discard_unknown()
        assert bytes(rebuilt(message)) == bytes(message)


def rebuilt(value):
    """Return a value as the constructors give it."""
    if isinstance(value, list):
        return [rebuilt(item) for item in value]
    if isinstance(value, dict):
        return {key: rebuilt(item) for key, item in value.items()}
    if not isinstance(value, Message):
        return value
    return type(value)(**{f.attribute: rebuilt(each) for f, each in codec.set_fields(value)[::-1]})


def check_equality_and_copies(cls, data):
    """Compare with the same value, and with a neighbour that has one other bit, read and unread."""
    written = bytes(cls.parse(data))
    neighbour = bytearray(written)
    if neighbour:
        at, bit = divmod(zlib.crc32(data) % (8 * len(neighbour)), 8)
        neighbour[at] ^= 1 << bit
    for other in (cls.parse(data).SerializeToString(deterministic=True), neighbour):
        try:
            expected = by_encoding(cls.parse(data), cls.parse(other))
        except DecodeError:
            continue
        for a in (cls.parse(data), cls.parse(written), read_everything(cls.parse(written))):
            assert bytes(copy.deepcopy(a)) == written
            for b in (cls.parse(other), read_everything(cls.parse(other))):
                assert (a == b) == (b == a) == expected
