"""A table holds what Google's runtime reads, and gives the same bytes back."""

import io
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tfmsgs
from tests.random_messages import random_message
from tests.runtime.samples import Grouped, M, Old, google
from tests.runtime.test_differential import odd_records
from tfmsgs._runtime import registry
from tfmsgs._runtime.binary.codec import encode
from tfmsgs._runtime.interop.arrow import columns, writer
from tfmsgs.google.protobuf import Duration, Struct, Timestamp
from tfmsgs.tensorflow import AttrValue, Event, Example, SavedModel
from tfmsgs.tensorflow.data import GetVersionRequest as Empty
from tfmsgs.xla import AutotuneResult, HloProto

ROUNDS = int(os.environ.get("TFMSGS_ROUNDS", 1))
TYPES = [M, Old, Grouped, AutotuneResult, Example, Event, AttrValue, Struct, Timestamp, Empty]


def check_message(theirs, members, outer=()):
    """Hold a row, or a struct's scalar, against one of Google's messages."""
    assert list(members) == [
        f.name for f in sorted(theirs.DESCRIPTOR.fields, key=lambda f: f.number)
    ]
    outer = (*outer, theirs.DESCRIPTOR)
    for field in theirs.DESCRIPTOR.fields:
        value, cell = getattr(theirs, field.name), members[field.name]
        if field.message_type and field.message_type.GetOptions().map_entry:
            keys, items = cell.values.flatten()
            assert sorted(keys.to_pylist()) == sorted(value)
            for key, item in zip(keys.to_pylist(), items, strict=True):
                check_value(field.message_type.fields_by_name["value"], value[key], item, outer)
        elif field.is_repeated:
            for each, item in zip(value, cell.values, strict=True):
                check_value(field, each, item, outer)
        elif field.has_presence and not theirs.HasField(field.name):
            assert not cell.is_valid
        else:
            check_value(field, value, cell, outer)


def check_value(field, value, cell, outer):
    if field.enum_type:
        member = field.enum_type.values_by_number.get(value)
        assert cell.as_py() == (member.name if member else str(value))
    elif not field.message_type:
        assert repr(cell.as_py()) == repr(value)
    elif field.message_type in outer:
        assert type(value).FromString(cell.as_py()).SerializePartialToString(
            deterministic=True
        ) == value.SerializePartialToString(deterministic=True)
    elif pa.types.is_struct(cell.type):
        check_message(value, cell, outer)
    elif pa.types.is_temporal(cell.type):
        assert (cell.type.unit, cell.value) == ("ns", value.ToNanoseconds())
    elif field.message_type.fields:
        assert repr(cell.as_py()) == repr(value.value)
    else:
        assert cell.as_py() is True


def check_round_trip(messages, cls, table):
    table.validate(full=True)
    expected = list(map(encode, messages))
    assert list(map(encode, tfmsgs.from_arrow(table, cls))) == expected
    assert list(map(encode, tfmsgs.from_arrow(table.slice(1), cls))) == expected[1:]


def through_parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return pq.ParquetFile(file).read(use_threads=False)


def check_random_messages(cls, count, depth):
    rng = random.Random(cls.__qualname__)
    theirs = [google(cls)(), *(random_message(google(cls), rng, depth) for _ in range(count))]
    messages = [cls.FromString(each.SerializePartialToString()) for each in theirs]
    table = tfmsgs.to_arrow(messages)
    named = dict(zip(table.column_names, table.columns, strict=True))
    if not tfmsgs.describe(cls).fields:
        assert named.pop("_unknown_fields").null_count == len(messages)
    for row, each in enumerate(theirs):
        check_message(each, {name: column[row] for name, column in named.items()})
    check_round_trip(messages, cls, table)
    return messages, table


@pytest.mark.parametrize("cls", TYPES)
def test_every_kind_of_field_also_through_parquet(cls):
    messages, table = check_random_messages(cls, 6 * ROUNDS, depth=2)
    check_round_trip(messages, cls, through_parquet(table))


@pytest.mark.once
@pytest.mark.parametrize("cls", [SavedModel, HloProto])
def test_huge_types(cls):
    messages, table = check_random_messages(cls, 3 * ROUNDS, depth=7)
    check_round_trip(messages, cls, through_parquet(table))


@pytest.mark.slow
def test_every_type_of_the_schema():
    names = [name for name in registry.known_names() if not name.startswith("google.protobuf.")]
    classes = dict.fromkeys(map(tfmsgs.find, names))
    ours = [cls for cls in classes if cls.__module__.startswith("tfmsgs.")]  # not other tests'
    messages = [cls for cls in ours if issubclass(cls, tfmsgs.Message)]
    assert len(messages) > 1500
    for cls in messages:
        check_random_messages(cls, 2 * ROUNDS, depth=2)


@pytest.mark.parametrize("cls", [M, Old, Grouped, AttrValue, AutotuneResult, Empty])
def test_unknown_mistyped_and_unnamed_values_at_any_depth(cls):
    rng = random.Random(cls.__qualname__)
    for count in [1, 2, 4, 8, 80] * ROUNDS:
        messages = []
        while len(messages) < count:
            try:
                messages.append(cls.parse(odd_records(google(cls).DESCRIPTOR, rng)))
            except tfmsgs.DecodeError:
                continue
        table = tfmsgs.to_arrow(messages)
        check_round_trip(messages, cls, table)
    check_round_trip(messages, cls, through_parquet(table))


@pytest.mark.parametrize(
    ("field", "cls", "seconds", "nanos", "fits"),
    [
        ("ts", Timestamp, -1, 999_999_999, True),
        ("ts", Timestamp, 9_223_372_035, 999_999_999, True),
        ("ts", Timestamp, -9_223_372_035, 0, True),
        ("ts", Timestamp, 9_223_372_037, 0, False),
        ("ts", Timestamp, -62_135_596_800, 1, False),
        ("ts", Timestamp, 1, -1, False),
        ("ts", Timestamp, 0, 10**9, False),
        ("dur", Duration, 0, -1, True),
        ("dur", Duration, -9_223_372_035, -999_999_999, True),
        ("dur", Duration, -(2**63), 0, False),
        ("dur", Duration, 315_576_000_000, 1, False),
        ("dur", Duration, -1, 1, False),
        ("dur", Duration, 0, -(2**31), False),
    ],
)
def test_a_time_that_nanoseconds_cannot_hold_keeps_its_fields(field, cls, seconds, nanos, fits):
    messages = [M(), M(**{field: cls(seconds=seconds, nanos=nanos)})]
    table = tfmsgs.to_arrow(messages)
    if fits:
        assert table[field].cast("int64").to_pylist() == [None, seconds * 10**9 + nanos]
    else:
        assert table[field].to_pylist() == [None, {"seconds": seconds, "nanos": nanos}]
    check_round_trip(messages, M, table)


def test_a_late_row_widens_the_columns_of_all(monkeypatch):
    monkeypatch.setattr(writer, "_BATCH_BYTES", 4)
    messages = [Old(text="a"), Old(text="é"), Old.parse(b"\x12\x01\xff"), Old.parse(b"\x08\x07")]
    table = tfmsgs.to_arrow(messages)
    assert table["text"].num_chunks > 2
    assert table["text"].to_pylist() == [b"a", "é".encode(), b"\xff", None]
    assert table.column_names[-1] == "_unknown_fields"
    assert table["_unknown_fields"].to_pylist() == [None, None, None, b"\x08\x07"]
    check_round_trip(messages, Old, table)


@pytest.mark.parametrize(("limit", "value"), [("MOST_COLUMNS", 48), ("MOST_LEVELS", 1)])
def test_messages_past_a_limit_are_bytes(monkeypatch, limit, value):
    monkeypatch.setattr(columns, limit, value)
    monkeypatch.setattr(columns, "tree_of", columns.tree_of.__wrapped__)
    messages = [AutotuneResult.from_text("failure { reference_gemm { algorithm: 3 } }")]
    table = tfmsgs.to_arrow(messages)
    assert table["failure"][0]["reference_gemm"].as_py() == b"\x08\x03"
    check_round_trip(messages, AutotuneResult, table)


def test_no_messages_give_the_columns_of_their_type():
    table = tfmsgs.to_arrow(iter([]), AutotuneResult)
    assert table.schema == tfmsgs.to_arrow([AutotuneResult(scratch_bytes=1)]).schema
    assert (len(table), tfmsgs.from_arrow(table, AutotuneResult)) == (0, [])
