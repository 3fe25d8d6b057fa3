import io
import pickle
import random
import struct
import sys

import numpy as np
import pyarrow as pa
import pytest
from google.protobuf.message import DecodeError as GoogleDecodeError

from tests.io.framing import field, flipped, frame, mutated, until_error
from tests.oracle import google_class
from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs.io import Dense, Ragged, RecordError, read_examples
from tfmsgs.io._examples.columns import Columns

pytestmark = pytest.mark.filterwarnings("ignore:no record that was read")

KINDS = {int: "int64_list", float: "float_list", bytes: "bytes_list"}


def example(**features):
    """A value is a list, a type for an empty list, or None for a feature with no kind."""
    message = google_class("tensorflow.Example")()
    for name, values in features.items():
        feature = message.features.feature[name]
        if isinstance(values, type):
            getattr(feature, KINDS[values]).SetInParent()
        elif values:
            getattr(feature, KINDS[type(values[0])]).value.extend(values)
    return message.SerializeToString(deterministic=True)


def read(records, *args, **options):
    return read_examples(io.BytesIO(frame(*records)), *args, **options)


def only_batch(records, *args, **options):
    (batch,) = read(records, *args, **options)
    return batch


def as_lists(batch):
    return {name: column.tolist() for name, column in batch.items()}


def by_google(records):
    """Return the rows of each feature, or None if a record is damaged or a type changes."""
    try:
        examples = [google_class("tensorflow.Example").FromString(record) for record in records]
    except GoogleDecodeError:
        return None
    columns = {}
    for row, message in enumerate(examples):
        for name, feature in message.features.feature.items():
            kind = feature.WhichOneof("kind")
            rows = columns.setdefault(name, [[] for _ in records])
            rows[row] = list(getattr(feature, kind).value) if kind else []
    if any(len({type(row[0]) for row in rows if row}) > 1 for rows in columns.values()):
        return None
    return dict(sorted(columns.items()))


def entry(name, *feature):
    return field(1, field(1, name), field(2, *feature))


def test_columns_need_no_spec():
    batch = only_batch(
        [example(n=[1, -(2**63)], x=[0.5], s=[b"a\0", b""]), example(n=[2**63 - 1], x=[1.5, 2.5])]
    )
    assert as_lists(batch) == {
        "n": [[1, -(2**63)], [2**63 - 1]],
        "s": [[b"a\0", b""], []],
        "x": [[0.5], [1.5, 2.5]],
    }
    assert [column.values.dtype for column in batch.values()] == [np.int64, object, np.float32]
    assert batch["n"].offsets.tolist() == [0, 2, 3]
    assert batch["n"].values.flags.writeable
    assert batch.num_rows == 2


@pytest.mark.parametrize("batch_size", [1, 2, 100])
def test_missing_empty_and_kindless_features_are_empty_rows(batch_size):
    records = [example(a=None), example(a=[7]), example(), example(a=int), example(a=float), b""]
    columns = [batch["a"] for batch in read(records, batch_size=batch_size)]
    assert [row for column in columns for row in column.tolist()] == [[], [7], [], [], [], []]
    assert np.concatenate([column.values for column in columns]).dtype == np.int64


def test_an_empty_list_gives_its_type_until_values_say_otherwise():
    batches = read([example(a=float), example(), example(a=[1]), example(a=float)], batch_size=1)
    assert [batch["a"].values.dtype.name for batch in batches] == ["float32"] * 2 + ["int64"] * 2


def test_batches_run_on_across_files():
    files = [io.BytesIO(frame(*(example(n=[n]) for n in part))) for part in ([0, 1, 2], [], [3, 4])]
    batches = read_examples(files, batch_size=2)
    assert [batch["n"].values.tolist() for batch in batches] == [[0, 1], [2, 3], [4]]


@pytest.mark.parametrize("batch_size", [1, 3, 100])
def test_a_change_of_type_names_the_record(batch_size):
    records = [example(a=[1]), example(), example(a=[2]), example(a=[3.0])]
    offset = len(frame(*records[:3]))
    problem = f"record 3 at byte {offset} has 'a' as float_list, but earlier records have int64"
    with pytest.raises(RecordError, match=problem):
        list(read(records, batch_size=batch_size, on_damage="warn"))


def test_only_named_features_are_read_and_they_are_always_there():
    records = [example(a=[1], b=[1]), example(a=[2], b=[b"changed"])]
    assert as_lists(only_batch(records, ["z", "a"])) == {"z": [[], []], "a": [[1], [2]]}
    assert only_batch(records, {"z": bytes})["z"].values.dtype == object
    assert only_batch(records, {"a": Ragged})["a"].tolist() == [[1], [2]]
    assert only_batch(records, []).num_rows == 2
    with pytest.raises(RecordError, match=r"record 0 .* declared as float_list"):
        only_batch(records, {"a": np.float32})


def test_dense_features_are_plain_arrays():
    records = [example(n=[1], box=[1.0, 2.0, 3.0, 4.0], s=[b"a\0"]), example(n=[0], box=float)]
    features = {
        "n": Dense(bool),
        "box": Dense(np.float64, (2, 2), default=[[0, 1], [2, 3]]),
        "s": Dense(bytes, default=b"\0"),
        "absent": Dense(np.int8, 2, default=-1),
    }
    batch = only_batch(records, features)
    assert as_lists(batch) == {
        "n": [True, False],
        "box": [[[1, 2], [3, 4]], [[0, 1], [2, 3]]],
        "s": [b"a\0", b"\0"],
        "absent": [[-1, -1], [-1, -1]],
    }
    assert [array.dtype for array in batch.values()] == [bool, np.float64, object, np.int8]


@pytest.mark.parametrize(
    ("values", "dense", "problem"),
    [
        (None, Dense(np.int64), "no value for 'a'"),
        ([1, 2], Dense(np.int64, default=0), "2 values for 'a'"),
        ([256], Dense(np.uint8), "256 for 'a', which does not fit uint8"),
        ([-1], Dense(np.uint64), "-1 for 'a', which does not fit uint64"),
        ([2], Dense(bool), "2 for 'a', which does not fit bool"),
    ],
)
@pytest.mark.parametrize("skipped", [[], [b"\xff"]])
def test_a_record_that_does_not_fit_its_dense_is_named(values, dense, problem, skipped):
    records = [*skipped, example(a=[1]), example(a=values)]
    with pytest.raises(RecordError, match=problem) as caught:
        only_batch(records, {"a": dense}, on_damage=[].append)
    assert caught.value.record == len(records) - 1


@pytest.mark.parametrize(
    "arguments",
    [
        (str,),
        (list,),
        ("S5",),
        (np.float16,),
        (int, -1),
        (int, 2, [1, 2, 3]),
        (int, (), 0.5),
        (int, (), "1"),
        (bytes, (), 0),
        (np.uint8, (), 256),
    ],
)
def test_an_impossible_dense_is_refused(arguments):
    with pytest.raises((TypeError, ValueError), match=r"a feature is|shape|default"):
        Dense(*arguments)


@pytest.mark.parametrize("bad", [frame(b"\x0a\x05"), flipped(frame(b"abc"), 100)], ids=len)
def test_damage_comes_after_the_good_rows_or_is_skipped(bad):
    data = frame(example(a=[1])) + bad + frame(example(a=[2]))
    good, error = until_error(read_examples(io.BytesIO(data)), RecordError)
    assert ([as_lists(batch) for batch in good], error.record) == ([{"a": [[1]]}], 1)
    errors = []
    (batch,) = read_examples(io.BytesIO(data), on_damage=errors.append)
    assert (as_lists(batch), [error.record for error in errors]) == ({"a": [[1], [2]]}, [1])


def test_the_lists_of_a_sequence_example_are_not_dropped_silently():
    bare = example(a=[1]) + field(2, b"")
    full = example(a=[2]) + field(2, field(1, field(1, b"steps") + field(2, b"")))
    assert as_lists(only_batch([bare] * 2)) == {"a": [[1], [1]]}
    assert as_lists(only_batch([bare, full], ["a"])) == {"a": [[1], [2]]}
    for features in None, ["a", "steps"]:
        with pytest.raises(RecordError, match=r"record 1 .* 'steps'; .* read_sequence_examples"):
            list(read_examples(io.BytesIO(frame(bare, full)), features, on_damage="warn"))
    with pytest.raises(RecordError, match=r"record 0 .* has fields that Example lacks"):
        only_batch([example(a=[1]) + field(7, b"")])


def test_endless_new_names_are_refused(monkeypatch):
    monkeypatch.setattr("tfmsgs.io._examples.columns.MAX_FEATURES", 3)
    records = [example(**{name: [1]}) for name in "abcd"]
    assert len(only_batch(records[:3])) == 3
    with pytest.raises(RecordError, match=r"record 3 .* limit of 3"):
        list(read(records, batch_size=2))
    assert len(only_batch(records, list("abcd"))) == 4


ONE, TWO = field(3, field(1, b"\x01")), field(3, field(1, b"\x02"))
HALF = struct.pack("<f", 0.5)
UNUSUAL = {
    "joined examples": example(a=[1], b=[2]) + example(a=[3]),
    "split features": example(a=[1]) + example(b=[2]),
    "a key twice, of two types": field(1, entry(b"a", field(1, field(1, b"x"))), entry(b"a", ONE)),
    "unpacked integers": field(1, entry(b"a", field(3, b"\x08\x01\x08\x02"))),
    "unpacked floats": field(1, entry(b"x", field(2, b"\x0d" + HALF, field(1, HALF)))),
    "split packed numbers": field(1, entry(b"a", field(3, field(1, b"\x01"), field(1, b"\x02")))),
    "no packed numbers": field(1, entry(b"a", field(2, field(1)))),
    "a list twice": field(1, entry(b"a", ONE, TWO)),
    "two kinds": field(1, entry(b"a", field(2, field(1, HALF)), ONE)),
    "value before key": field(1, field(1, field(2, ONE), field(1, b"a"))),
    "no key": field(1, field(1, field(2, ONE))),
    "no value": field(1, field(1, field(1, b"a"))),
    "unknown field in a feature": field(1, entry(b"a", ONE, b"\x20\x01")),
    "padded varint": field(1, entry(b"a", field(3, field(1, b"\x81\x80\x00")))),
}


@pytest.mark.parametrize("record", UNUSUAL.values(), ids=UNUSUAL)
def test_unusual_encodings_read_as_in_googles_protobuf(record):
    records = [example(a=[5]), record, example(a=[6])]
    assert as_lists(only_batch(records)) == by_google(records)


@pytest.mark.filterwarnings("ignore::tfmsgs.io.DamageWarning")
@pytest.mark.parametrize("features", [None, ["a"]])
def test_mutated_records_read_as_in_googles_protobuf(features):
    rng = random.Random(1)
    plain = example(a=[1, -1, 300], b=[0.5, 2.0], é=[b"xy", b""], d=None, e=int)
    refused = 0
    for _ in range(1000):
        records = [mutated(plain, rng)]
        expected = by_google(records)
        if expected is None:
            refused += 1
            with pytest.raises(RecordError, match="record 0"):
                only_batch(records, features)
        else:
            wanted = {name: expected.get(name, [[]]) for name in features or expected}
            assert repr(as_lists(only_batch(records, features))) == repr(wanted), records
    assert 100 < refused < 900


@pytest.mark.skipif(not COMPILED, reason="needs the C loops")
def test_plain_records_need_no_general_parse(monkeypatch):
    monkeypatch.delattr(Columns, "from_features")
    assert only_batch([example(a=[1], b=[0.5], c=[b""], d=None, e=int), b""]).num_rows == 2


def test_ragged_acts_as_a_list_of_rows():
    ragged = Ragged(np.array([1.0, np.nan, 3.0]), np.array([0, 2, 2, 3]))
    assert (len(ragged), ragged.lengths.tolist(), ragged[-1].tolist()) == (3, [2, 0, 1], [3.0])
    assert ragged == Ragged(ragged.values.copy(), ragged.offsets.copy())
    assert ragged != Ragged(ragged.values, np.array([0, 1, 2, 3]))
    with pytest.raises(IndexError):
        ragged[3]


def test_what_workers_pass_around_survives_pickle():
    features = {"a": Dense(np.int32, 2, default=[1, 2]), "s": None}
    assert pickle.loads(pickle.dumps(features)) == features
    batch = pickle.loads(pickle.dumps(only_batch([example(s=[b"x"])], features)))
    assert as_lists(batch) == {"a": [[1, 2]], "s": [[b"x"]]}
    assert batch.to_arrow().num_rows == batch.num_rows == 1


def test_arrow_shares_the_numbers():
    records = [example(n=[1, 2], x=[0.5], m=[1, 2, 3, 4, 5, 6], s=[b"\0"])] * 2
    features = {"n": None, "x": Dense(np.float32), "m": Dense(int, (2, 3)), "s": None, "z": None}
    batch = only_batch(records, features)
    table = batch.to_arrow()
    table.validate(full=True)
    row = {"n": [1, 2], "x": 0.5, "m": [[1, 2, 3], [4, 5, 6]], "s": [b"\0"], "z": []}
    assert table.to_pylist() == [row, row]
    assert table.schema.field("z").type == pa.large_list(pa.null())
    for name, array in [("n", batch["n"].values), ("x", batch["x"]), ("m", batch["m"])]:
        assert table[name].chunk(0).buffers()[-1].address == array.ctypes.data


def test_arrow_without_pyarrow_gives_the_line_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"tfmsgs\[arrow\]: pip install pyarrow$"):
        only_batch([b""]).to_arrow()
