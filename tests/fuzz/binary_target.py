"""We accept the bytes that upb accepts, with the same value."""

import copy

from tests.fuzz.messages import check_writers, random_seeds, split
from tests.runtime.test_differential import check_against_upb
from tfmsgs._runtime.formats.text.writer import to_text


def seeds():
    return random_seeds(lambda message: message.SerializeToString())


def check(data):
    cls, thorough, data = split(data)
    if check_against_upb(cls, data) and thorough:
        message = cls.parse(data)
        assert copy.deepcopy(message) == message
        assert cls.parse(data).parse(data) == cls.parse(data + data)
        assert repr(message).startswith(cls.__qualname__)
        assert len(to_text(message, unknown_fields=True)) >= len(message.to_text())
        check_writers(message)
