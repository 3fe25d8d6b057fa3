"""`==` and deterministic bytes follow an extension's value, however it came on the wire."""

import math
import struct

import pytest

from tests.runtime.samples import google, rules
from tests.runtime.test_differential import stable
from tests.runtime.wire import delimited, varint

Order, Shelf = rules.Order, rules.Shelf
WHOLE = bytes.fromhex("0a00 12020800")


def number(field, value):
    return varint(field << 3) + varint(value)


def stock(*keys):
    return delimited(103, b"".join(delimited(1, delimited(1, key) + b"\x10\x01") for key in keys))


ALIKE = {
    "twice": (number(101, 1) + number(101, 2), number(101, 2)),
    "a longer number": (varint(101 << 3) + b"\x82\x00", number(101, 2)),
    "unpacked": (number(102, 1) + number(102, 2), delimited(102, b"\x01\x02")),
    "an empty list": (delimited(102, b""), b""),
    "in another order": (stock() + number(101, 1), number(101, 1) + stock()),
    "among unknown fields": (number(150, 1) + number(101, 1), number(101, 1) + number(150, 1)),
    "in two parts": (stock(b"a") + stock(b"b"), stock(b"a", b"b")),
    "a map": (stock(b"b", b"a"), stock(b"a", b"b")),
}
PLACES = {
    "root": (Order, lambda data: data),
    "field": (Shelf, lambda data: delimited(1, data)),
    "list": (Shelf, lambda data: delimited(2, data)),
    "map": (Shelf, lambda data: delimited(3, delimited(1, b"k") + delimited(2, data))),
}


@pytest.mark.parametrize(("cls", "wrap"), PLACES.values(), ids=PLACES)
@pytest.mark.parametrize("pair", ALIKE.values(), ids=ALIKE)
def test_one_value_is_equal_and_has_one_deterministic_form(pair, cls, wrap):
    odd, plain = (wrap(WHOLE + data) for data in pair)
    assert stable(google(cls).FromString(odd)) == stable(google(cls).FromString(plain))
    assert cls.parse(odd) == cls.parse(plain)
    assert stable(cls.parse(odd)) == stable(cls.parse(plain)) == plain
    assert bytes(cls.parse(odd)) == odd
    assert cls.parse(odd) != cls.parse(wrap(WHOLE + pair[1] + number(101, 9)))


def test_an_assigned_extension_follows_its_value_too():
    a, b = Order.parse(WHOLE), Order.parse(WHOLE)
    a.extensions[rules.stock] = rules.Stock(counts={"b": 1, "a": 1})
    b.extensions[rules.stock] = rules.Stock(counts={"a": 1, "b": 1})
    assert a == b
    assert stable(a) == WHOLE + stock(b"a", b"b")


def test_nan_equals_nan_in_an_extension():
    a, b = (
        Order.parse(delimited(103, b"\x15" + bits))
        for bits in (struct.pack("<f", math.nan), bytes.fromhex("0100c0ff"))
    )
    assert a == b


def test_the_order_of_fields_that_nobody_knows_still_counts():
    first, second = number(150, 1), number(151, 1)
    assert Order.parse(first + second) != Order.parse(second + first)


def test_reading_an_extension_does_not_move_another_in_a_later_merge():
    def merged(read):
        order = Order.parse(WHOLE)
        order.extensions[rules.voucher] = "a"
        if read:
            assert order.extensions[rules.rank] == 0
        return bytes(order.parse(number(101, 1)))

    assert merged(read=True) == merged(read=False)
