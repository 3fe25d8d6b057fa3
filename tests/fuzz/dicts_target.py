"""Dicts in C, both ways, give what the Python code gives."""

import json
import re
from datetime import timedelta

from betterproto import Casing

from tests.fuzz import json_target
from tests.fuzz.messages import split
from tests.fuzz.transcoding import is_wire, parsed, wire_seeds
from tests.runtime.formats.transcoders import python_only
from tfmsgs import DecodeError
from tfmsgs._runtime.formats import transcoding


def seeds():
    yield from json_target.seeds()
    yield from wire_seeds()
    yield b'\0{"raw": "b:a", "dur": "t:-5", "im": {"7": {}}, "kids": [{"fs": [0.1, 1]}], "w": 0}'
    yield b'\0{"named": {"a": {"f": 1e-60, "u64": "18446744073709551615"}}, "kind": null}'
    yield b'\6{"value": "-1.5s", "@type": "x/google.protobuf.Duration"}'


def as_python(value):
    """Make the values that JSON lacks of some of its strings."""
    if isinstance(value, dict):
        return {as_python(key): as_python(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_python, value))
    if not isinstance(value, str):
        return value
    if re.fullmatch("(t:)?-?[0-9]{1,19}", value):
        return timedelta(microseconds=int(value[2:])) if value[0] == "t" else int(value)
    return value[2:].encode(errors="replace") if value.startswith("b:") else value


def check_writing(message, with_options):
    casing = Casing.SNAKE if with_options else Casing.CAMEL
    try:
        ours = transcoding.to_pydict(message, with_options, casing)
    except DecodeError:  # a time that Python cannot hold
        return None
    if ours is not None:
        with python_only():
            assert repr(ours) == repr(type(message).to_pydict(message, casing, with_options))
    return ours


def check_reading(cls, value, is_json):
    ours = transcoding.read_dict(cls, value, is_json)
    if ours is not None:
        with python_only():
            expected = (cls.from_dict if is_json else cls.from_pydict)(value)
        assert bytes(ours) == bytes(expected)
        assert repr(check_writing(ours, False)) == repr(check_writing(expected, False))


def check(data):
    cls, with_options, rest = split(data)
    if is_wire(data):
        if (message := parsed(cls, rest)) is not None:
            check_reading(cls, check_writing(message, with_options), False)
        return
    try:
        value = json.loads(rest)
        in_python = as_python(value)
    except (ValueError, RecursionError):
        return
    check_reading(cls, value, True)
    check_reading(cls, in_python, True)
    check_reading(cls, in_python, False)
