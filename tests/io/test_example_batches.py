"""Records in hand, SequenceExamples, and what a Ragged and a Batch can do."""

import io
import random

import numpy as np
import pytest
from google.protobuf.message import DecodeError as GoogleDecodeError

from tests.io.framing import frame, mutated
from tests.io.test_examples import KINDS, as_lists, example, read
from tests.oracle import google_class
from tfmsgs.io import Batch, Dense, Ragged, RecordError, parse_examples, read_sequence_examples
from tfmsgs.io._examples.grouping import groups
from tfmsgs.io._records.blocks import blocks_of
from tfmsgs.tensorflow import Example


def ragged(rows, dtype=np.int64):
    offsets = np.cumsum([0, *map(len, rows)])
    return Ragged(np.fromiter((value for row in rows for value in row), dtype), offsets)


def test_records_in_hand_of_any_form():
    one = example(n=[1])
    batch = parse_examples(iter([one, bytearray(one), Example.FromString(one)]), {"n": Dense(int)})
    assert (batch.num_rows, batch["n"].tolist()) == (3, [1, 1, 1])
    assert parse_examples([], {"n": Dense(int, 2)})["n"].shape == (0, 2)
    with pytest.raises(RecordError, match=r"^<records>: record 1 is not a valid Example"):
        parse_examples([one, b"\xff"])
    with pytest.raises(TypeError, match="list of records"):
        parse_examples(one)


def test_a_feature_that_no_record_had_is_named_once_with_the_nearest():
    records = [example(label=[1]), example(label=[2], rare=int)]
    with pytest.warns(UserWarning, match="'lable'; did you mean 'label'") as caught:
        list(read(records, ["lable", "rare"], batch_size=1))
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.raises(RecordError, match="no default; did you mean 'label'"):
        parse_examples(records, {"lable": Dense(int)})


def test_a_batch_can_end_by_bytes():
    records = [b""] + [example(s=[bytes(100)])] * 7 + [b""] * 9
    grouped = groups(blocks_of(records, "lines"), 6, most_bytes=300)
    assert [len(group.records) for group in grouped] == [4, 3, 6, 4]


def test_long_lists_of_integers_of_every_width():
    rng = random.Random(3)
    rows = [
        [rng.getrandbits(rng.randint(1, bits)) for _ in range(rng.randrange(300))] + [0] * 70
        for bits in (7, 14, 21, 28, 29, 63)
        for _ in range(5)
    ]
    rows += [[1] * before + [-1] + [300] * 100 for before in (0, 100, 511, 512, 1500)]
    assert parse_examples([example(n=row) for row in rows])["n"].tolist() == rows


def sequence(context=b"", **lists):
    message = google_class("tensorflow.SequenceExample").FromString(context)
    for name, steps in lists.items():
        features = message.feature_lists.feature_list[name].feature
        for step in steps:
            feature = features.add()
            if step:
                getattr(feature, KINDS[type(step[0])]).value.extend(step)
    return message.SerializeToString(deterministic=True)


def read_sequences(records, *args, **options):
    return list(read_sequence_examples(io.BytesIO(frame(*records)), *args, **options))


def test_sequence_examples_are_rows_of_steps_of_values():
    records = [sequence(example(id=[7]), n=[[1, 2], [], [3]], s=[]), b"", sequence(s=[[b"x"]])]
    ((context, lists),) = read_sequences(records)
    assert (context.num_rows, as_lists(context)) == (3, {"id": [[7], [], []]})
    assert as_lists(lists) == {"n": [[[1, 2], [], [3]], [], []], "s": [[], [], [[b"x"]]]}
    assert lists["n"][0][2].tolist() == [3]
    assert lists["n"].to_dense(-1, (2, None)).tolist()[0] == [[1, 2], [-1, -1]]
    assert lists["n"][::-1].tolist() == lists["n"].tolist()[::-1]
    assert lists["n"] == lists["n"][:] != lists["s"]
    ((context, lists),) = read_sequences(records, [], {"s": Dense(bytes)})
    assert (context, as_lists(lists)) == ({}, {"s": [[], [], [b"x"]]})


def test_a_wrong_step_is_traced_to_its_record():
    records = [sequence(n=[[1], [2], [3]]), b"", sequence(n=[[1, 2]]), sequence(n=[[0.5]])]
    with pytest.raises(RecordError, match=r"record 2 .* has 2 values"):
        read_sequences(records[:3], None, {"n": Dense(int)})
    with pytest.raises(RecordError, match=r"record 3 .* has 'n' as float_list"):
        read_sequences(records)


@pytest.mark.filterwarnings("ignore::tfmsgs.io.DamageWarning")
def test_mutated_sequences_read_as_in_googles_protobuf():
    rng, refused = random.Random(2), 0
    plain = sequence(example(id=[7]), n=[[1, -300], []], x=[[0.5]], s=[[b"ab", b""], [b"c"]])
    for _ in range(400):
        record = mutated(plain, rng)
        try:
            theirs = google_class("tensorflow.SequenceExample").FromString(record)
            expected = {
                name: [
                    [
                        list(getattr(f, k).value) if (k := f.WhichOneof("kind")) else []
                        for f in steps.feature
                    ]
                ]
                for name, steps in sorted(theirs.feature_lists.feature_list.items())
            }
        except GoogleDecodeError:
            expected = None
        if expected is None or any(
            len({type(s[0]) for s in e[0] if s}) > 1 for e in expected.values()
        ):
            refused += 1
            with pytest.raises(RecordError):
                read_sequences([record])
        else:
            assert repr(as_lists(read_sequences([record])[0][1])) == repr(expected), record
    assert 40 < refused < 360


def test_slices_of_a_ragged_are_those_of_a_list():
    rows = [[1, 2], [], [3], [4, 5, 6]]
    column, ends = ragged(rows), [None, *range(-5, 6)]
    for part in (slice(a, b, c) for a in ends for b in ends for c in (None, 2, -1)):
        assert column[part] == ragged(rows[part])
    assert np.shares_memory(column[2:].values, column.values)


def test_to_dense_pads_and_cuts():
    column = ragged([[1, 2], [], [3]])
    assert column.to_dense().tolist() == [[1, 2], [0, 0], [3, 0]]
    assert column.to_dense(9, 1).tolist() == [[1], [9], [3]]
    assert column[1:].to_dense(-1, 3).tolist() == [[-1, -1, -1], [3, -1, -1]]
    assert (column[:0].to_dense().shape, column.to_dense(length=0).shape) == ((0, 0), (3, 0))
    words = ragged([[b"a"], []], object)
    assert (words.to_dense().tolist(), words.to_dense(b"\0")[1, 0]) == ([[b"a"], [b""]], b"\0")
    assert ragged([[]], bool).to_dense(7, 1).tolist() == [[7]]
    for mistake in {"fill": 0.5}, {"fill": np.nan}, {"fill": b""}, {"length": -1}:
        with pytest.raises(ValueError, match=r"fill|length"):
            column.to_dense(**mistake)


def test_displays_stay_short_and_escaped():
    huge = ragged([[b"<i>" * 10_000] * 50] * 50, object)
    batch = Batch({f"<b>{n}" * 200: huge for n in range(500)} | {"grid": np.ones([4] * 7)})
    assert max(map(len, map(repr, [huge, batch, Dense("f", 9000, np.ones(9000))]))) < 3000
    page = batch._repr_html_()
    assert ("<b>" in page, "<i>" in page, len(page) < 15_000) == (False, False, True)
    small = parse_examples([example(n=[1, 2])])
    assert repr(small) == "{'n': Ragged(values=array([1, 2]), offsets=array([0, 2]))}"
    assert "<td>n</td><td>int64</td><td>(1, ragged)</td><td>[1, 2]</td>" in small._repr_html_()


def test_names_that_differ_in_any_one_letter_are_told_apart():
    for size in range(1, 20):
        for other in ("a" * at + "b" + "a" * (size - at - 1) for at in range(size)):
            records = [example(**{"a" * size: [1]})] * 2 + [example(**{other: [2]})]
            assert parse_examples(records)[other].tolist() == [[], [], [2]]
