"""The readers of record files raise only tfmsgs.Error, and their C loops agree with their twins.

A fuzzer cannot guess checksums, so the input is also cut into records at SEPARATOR and framed.
"""

import gzip
import io
import zlib
from unittest import mock

import numpy as np

import tfmsgs
from tfmsgs.io import Dense, read_examples, read_records, read_scalars
from tfmsgs.io._events import series as scalar_reader
from tfmsgs.io._examples import parsers
from tfmsgs.io._files.crc32c import crc32c, python_crc32c
from tfmsgs.io._records import framing
from tfmsgs.tensorflow import Event, Example, Summary, TensorProto

SEPARATOR = b"\xfe\xed"
FEATURES = [None, ["a", "b"], {"a": Dense("int32", 2, default=0), "c": bytes}]


def seeds():
    example = bytes(Example.from_features({"a": [1, -300], "b": [0.5], "c": [b"x", b""]}))
    values = [
        Summary.Value(tag="a", simple_value=0.5),
        Summary.Value.from_text(
            "tag: 'b' metadata { plugin_data { plugin_name: 'scalars' } }"
            "tensor { dtype: DT_FLOAT tensor_shape {} float_val: 1 }"
        ),
        *(Summary.Value(tag="b", tensor=TensorProto.from_numpy(np.ones((), t))) for t in "efdi"),
    ]
    events = [bytes(Event(wall_time=1.5, step=7, summary=Summary(value=[v]))) for v in values]
    for choice in range(2 * len(FEATURES)):
        yield bytes([choice, 0]) + SEPARATOR.join([example, b"", example])
        yield bytes([choice, 1]) + SEPARATOR.join(events * 2)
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
    return array.dtype, repr(array.tolist())


def examples(source, **options):
    for batch in read_examples(source, batch_size=2, **options):
        for name, column in batch.items():
            arrays = [column] if isinstance(column, np.ndarray) else [column.values, column.offsets]
            yield name, *map(plain, arrays)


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
    if reader % 3 == 0:
        check_twins(parsers, examples, file, skip, features=FEATURES[choice % len(FEATURES)])
    elif reader % 3 == 1:
        check_twins(scalar_reader, scalars, file, skip)
    else:
        assert crc32c(data) == python_crc32c(data)
        assert outcome(read_records, file, skip) == records
        for damaged in data, file + data + file:
            buffer = bytearray(damaged)
            assert framing.split_records(buffer) == framing.python_split_records(buffer)
            outcome(read_records, damaged, skip)
