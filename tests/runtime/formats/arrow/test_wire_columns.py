"""The C refuses positions outside its buffers. A fuzz target holds it to its twin."""

from array import array

import pytest

import tfmsgs
from tfmsgs._runtime.interop.arrow.wire_columns import Given, Wanted, join, split

pytestmark = pytest.mark.skipif(tfmsgs.CODEC != "c", reason="tests the C's checks of bounds")


@pytest.mark.parametrize("spans", [[0, 3], [-1, 2], [2, 0], [0, 2, 0, 2], [0, 1]])
def test_a_span_must_be_a_whole_message_in_the_data(spans):
    with pytest.raises(ValueError, match=r"must follow|not valid"):
        split(b"\x08\x01", array("i", spans), (Wanted(1, 0, False, True),))


@pytest.mark.parametrize(
    ("starts", "stops", "offsets"),
    [
        ([0], [2], [0, 1]),
        ([-1], [1], [0, 1]),
        ([], [], [0, 1]),
        ([0], [1], [0, 3]),
        ([0], [1], [-1, 1]),
        ([0], [1], []),
    ],
)
def test_an_item_must_lie_in_its_column(starts, stops, offsets):
    buffers = (array("q", numbers) for numbers in (starts, stops, offsets))
    with pytest.raises(ValueError, match=r"outside its column|too short"):
        join(1, (Given(1, 2, False, *buffers, b"ab"),))
