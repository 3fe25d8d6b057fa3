"""What the targets of the three formats share. An input's first byte picks the message type."""

import random

import tfmsgs
from tests.oracle import schema_pool
from tests.random_messages import random_message
from tests.runtime.formats.transcoders import check_same
from tests.runtime.samples import M, Old, google
from tfmsgs.google.protobuf import Any, Value
from tfmsgs.tensorflow import AttrValue, Example, GraphDef
from tfmsgs.xla import AutotuningLog

TYPES = [M, Old, GraphDef, AttrValue, Example, AutotuningLog, Any, Value]


def split(data):
    """Return an input's message type, one more bit of choice, and the rest."""
    option, index = divmod(data[0] if data else 0, len(TYPES))
    return TYPES[index], bool(option & 1), data[1:]


def random_seeds(write):
    for first_byte in range(8 * len(TYPES)):
        cls, _, _ = split(bytes([first_byte]))
        message = random_message(google(cls), random.Random(first_byte), depth=2)
        if first_byte >= 2 * len(TYPES):  # most seeds are short, which mutate better
            for field, _ in message.ListFields()[first_byte % 5 :][4:]:
                message.ClearField(field.name)
        yield bytes([first_byte]) + write(message)


def check_writers(message):
    """What is written reads back, and is then written the same."""
    cls = type(message)
    text = message.to_text()
    assert cls.from_text(text).to_text() == text
    try:
        json = message.to_json()
    except tfmsgs.EncodeError:
        return
    assert cls.from_json(json).to_json() == json


def check_reader(data, method, google_parse, google_misreads):
    """`google_misreads` is a pattern for input on which Google is no oracle."""
    cls, ignore_unknown, data = split(data)
    check_same(lambda: getattr(cls, method)(data, ignore_unknown=ignore_unknown))
    try:
        message = getattr(cls, method)(data, ignore_unknown=ignore_unknown)
    except tfmsgs.DecodeError:
        return
    assert cls.parse(bytes(message)) == message
    check_writers(message)
    if ignore_unknown or google_misreads.search(data):
        return
    # Google's Python parsers are not exact in what they accept, so only values are compared.
    try:
        expected = google_parse(data.decode(), google(cls)(), descriptor_pool=schema_pool())
    except Exception:
        return
    # As text, which is blind to the order of maps inside an Any, and to the bits of a NaN.
    assert message.to_text() == cls.parse(expected.SerializeToString()).to_text()
