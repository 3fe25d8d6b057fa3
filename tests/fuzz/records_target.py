"""The readers of record files raise only tfmsgs.Error, and their C loops agree with their twins.

A fuzzer cannot guess checksums, so the input is also cut into records at SEPARATOR and framed.
"""

import contextlib
import gzip
import io
import tempfile
import zlib
from unittest import mock

import numpy as np

import tfmsgs
from tfmsgs.io import (
    Dense,
    Ragged,
    RecordDataset,
    read_examples,
    read_records,
    read_scalars,
    read_sequence_examples,
)
from tfmsgs.io._events import series as scalar_reader
from tfmsgs.io._examples import encoding, parsers, values
from tfmsgs.io._files.crc32c import crc32c, python_crc32c
from tfmsgs.io._records import framing, random_access
from tfmsgs.io._records.blocks import Block
from tfmsgs.tensorflow import Event, Example, SequenceExample, Summary, TensorProto

SEPARATOR = b"\xfe\xed"
FEATURES = [None, ["a", "b"], {"a": Dense("int32", 2, default=0), "c": bytes}]
STEPS = """feature_lists {
  feature_list { key: "a" value { feature { int64_list { value: [1, 2] } } feature {} } }
  feature_list { key: "c" value { feature { bytes_list { value: "x" } } } }
}"""


def seeds():
    example = bytes(Example.from_features({"a": [1, -300], "b": [0.5], "c": [b"x", b""]}))
    tokens = bytes(Example.from_features({"a": [7**n % 99_991 for n in range(60)]}))
    yield b"\0\0" + tokens
    sequence = example + bytes(SequenceExample.from_text(STEPS))
    summaries = [
        Summary.Value(tag="a", simple_value=0.5),
        Summary.Value.from_text(
            "tag: 'b' metadata { plugin_data { plugin_name: 'scalars' } }"
            "tensor { dtype: DT_FLOAT tensor_shape {} float_val: 1 }"
        ),
        *(Summary.Value(tag="b", tensor=TensorProto.from_numpy(np.ones((), t))) for t in "efdi"),
    ]
    events = [bytes(Event(wall_time=1.5, step=7, summary=Summary(value=[v]))) for v in summaries]
    for choice in range(2 * len(FEATURES)):
        yield bytes([choice, 0]) + SEPARATOR.join([example, b"", example])
        yield bytes([choice, 1]) + SEPARATOR.join(events * 2)
        for reader in 0, 3, 4:
            yield bytes([choice, reader]) + SEPARATOR.join([sequence, b"", sequence])
        for reader in 4, 5, 6:
            yield bytes([choice, reader]) + SEPARATOR.join([example, b"", example])
        for compress in bytes, gzip.compress, zlib.compress:
            yield bytes([choice, 2]) + compress(framing.framed(b"record") * 3)


def outcome(read, file, skip, **options):
    """Return all that a reader gives and reports."""
    results = []
    try:
        results.extend(
            read(io.BytesIO(file), on_damage=results.append if skip else "raise", **options)
        )
    except tfmsgs.Error as error:
        results.append(error)
    return [str(result) if isinstance(result, Exception) else result for result in results]


def plain(array):
    """Return an array's values in a form that compares, with every NaN alike."""
    if isinstance(array, Ragged):
        return plain(array.values), plain(array.offsets)
    return array.dtype, repr(array.tolist())


def examples(source, **options):
    for batch in read_examples(source, batch_size=2, **options):
        for name, column in batch.items():
            yield name, plain(column)


def sequences(source, features, **options):
    for parts in read_sequence_examples(source, features, features, batch_size=2, **options):
        yield [{name: plain(column) for name, column in part.items()} for part in parts]


def tallies(source, on_damage):
    report = None if on_damage == "raise" else on_damage
    block = Block("", 0, None, list(read_records(source)))
    for type in Example, SequenceExample:
        for rows, *parts in parsers.TallyParser(type, report, statistics=True).parse(block):
            yield rows, [{name: without_sum(tally) for name, tally in p.items()} for p in parts]


def without_sum(tally):
    """The twins add in different orders, which round differently."""
    values = tally.values or ()
    return tally[:-1], values[:3], values[4:]


def check_random_access(file, data):
    """Read at the records' own places, and at those that the input dictates."""
    ends = np.frombuffer(framing.record_ends(file, 0), np.int64)
    wild = np.frombuffer(data[:16], np.uint8).astype(np.int64)
    starts = np.concatenate([[0], ends[:-1], wild])
    ends = np.concatenate([ends, wild + wild[::-1] + framing.OVERHEAD])
    with tempfile.NamedTemporaryFile() as stored:
        stored.write(file + data)
        stored.flush()
        ours = random_access.read_at(stored.name, starts, ends)
        theirs = random_access.python_read_at(stored.name, starts, ends)
    # The C gives up at a place past the end of the file.
    is_inside = (ends <= len(file + data)).all()
    assert (
        ours == theirs
        if is_inside
        else all(a in (b, None) for a, b in zip(ours, theirs, strict=True))
    )
    with contextlib.suppress(tfmsgs.Error):
        assert list(RecordDataset(io.BytesIO(file + data))) == list(
            read_records(io.BytesIO(file + data))
        )


def check_encoding(records, enough):
    cells = {
        b"": [record.split(b"\0") if record else None for record in records],
        b"ints": [np.frombuffer(r, np.int64, len(r) // 8) >> len(r) % 64 for r in records],
        b"floats": [np.frombuffer(r, np.float32, len(r) // 4) for r in records],
        b"none": [None if len(record) % 2 else [] for record in records],
    }
    columns = tuple(encoding.Column(key, *values.values_of(each)) for key, each in cells.items())
    arguments = columns, 0, len(records), enough
    assert not encoding.COMPILED or encoding.encode_examples(
        *arguments
    ) == encoding.python_encode_examples(*arguments)


def scalars(source, **options):
    return map(plain, read_scalars(source, drop_superseded=True, **options).values())


def check_twins(module, *arguments, **options):
    with mock.patch.object(module, "COMPILED", False):
        expected = outcome(*arguments, **options)
    assert outcome(*arguments, **options) == expected


def check(data):
    choice, reader = data[:2].ljust(2, b"\0")
    data, skip = data[2:], choice % 2
    records = data.split(SEPARATOR)
    file = b"".join(map(framing.framed, records))
    reader, features = reader % 7, FEATURES[choice % len(FEATURES)]
    if reader == 0:
        check_twins(parsers, examples, file, skip, features=features)
    elif reader == 1:
        check_twins(scalar_reader, scalars, file, skip)
    elif reader == 3:
        check_twins(parsers, sequences, file, skip, features=features)
    elif reader == 4:
        check_twins(parsers, tallies, file, skip)
    elif reader == 5:
        check_random_access(file, data)
    elif reader == 6:
        check_encoding(records, 1 + 16 * choice)
    else:
        assert crc32c(data) == python_crc32c(data)
        assert outcome(read_records, file, skip) == records
        for damaged in data, file + data + file:
            buffer = bytearray(damaged)
            assert framing.split_records(buffer) == framing.python_split_records(buffer)
            assert framing.record_ends(buffer, choice) == framing.python_record_ends(buffer, choice)
            outcome(read_records, damaged, skip)
