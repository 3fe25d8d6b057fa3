"""The text format in C, both ways, gives what the Python code gives."""

from tests.fuzz import text_target
from tests.fuzz.messages import split
from tests.fuzz.transcoding import check_reading, check_taken, is_wire, parsed, wire_seeds
from tfmsgs._runtime.formats import transcoding


def seeds():
    yield from text_target.seeds()
    yield from wire_seeds()
    yield b"\0d: 1.2345678901234567890123e-7 f: -inf raw: '\\x7\\12\\?' fs: [1f, nan] # why"
    yield b"\0kids: [<flag: True>, {kind: -1}]; ss: [{key: 'a' 'b'}, {value: 'b'}], packed: []"
    yield b"\6[x/google.protobuf.Any] { [x/tensorflow.NodeDef]: < op: 'a' name: 'b' >; }"


def check(data):
    cls, _, record = split(data)
    if not is_wire(data):
        check_reading(data, is_json=False)
    elif (message := parsed(cls, record)) is not None:
        check_taken(transcoding.to_text(message), message.to_text)
