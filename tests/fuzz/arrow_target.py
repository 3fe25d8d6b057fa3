"""A table gives its messages back, and the C splits and joins as the Python code does."""

from array import array
from unittest import mock

import tfmsgs
from tests.fuzz.messages import random_seeds, split
from tests.fuzz.transcoding import parsed
from tfmsgs._runtime.interop.arrow import wire_columns
from tfmsgs._runtime.interop.arrow.wire_columns import Wanted

BETWEEN_ROWS = b"|||"
SPLIT, JOIN = wire_columns.split, wire_columns.join
EVERY_WAY = tuple(
    Wanted(number, wire_type, packed, number % 2 == 0)
    for number, (wire_type, packed) in enumerate(
        [(0, False), (2, False), (2, False), (3, False), (0, True), (1, True), (5, False)], 1
    )
)


def seeds():
    for seed in random_seeds(lambda message: message.SerializeToString()):
        yield seed + BETWEEN_ROWS + seed[1:] * (len(seed) < 100)


def as_bytes(found):
    return found and [each and list(map(bytes, each)) for each in found]


def both_splits(*arguments):
    found = SPLIT(*arguments)
    assert as_bytes(found) == as_bytes(wire_columns.split_in_python(*arguments))
    return found


def both_joins(*arguments):
    joined = JOIN(*arguments)
    assert as_bytes([joined]) == as_bytes([wire_columns.join_in_python(*arguments)])
    return joined


def check(data):
    cls, _, rest = split(data)
    if tfmsgs.CODEC == "c":
        try:  # the codec never hands it damage, but it must not read out of bounds
            SPLIT(rest, array("i", [0, len(rest)]), EVERY_WAY)
        except ValueError as error:
            assert "not valid" in str(error)  # noqa: PT017
    messages = [m for row in rest.split(BETWEEN_ROWS) if (m := parsed(cls, row)) is not None]
    with mock.patch.multiple(wire_columns, split=both_splits, join=both_joins):
        table = tfmsgs.to_arrow(messages, cls)
        table.validate(full=True)
        assert list(map(bytes, tfmsgs.from_arrow(table, cls))) == list(map(bytes, messages))
