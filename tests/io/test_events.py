import gzip
import io
import random
import struct

import numpy as np
import pytest
from google.protobuf.message import DecodeError as GoogleDecodeError

import tfmsgs
from tests.io.framing import field, flipped, frame, mutated, until_error
from tests.oracle import google_class
from tfmsgs.io import DamageWarning, RecordError, _loops, read_events, read_scalars

NAME = "events.out.tfevents.1.host"
FLOAT = {"dtype": "DT_FLOAT", "tensor_shape": {}}


def event(step, *values):
    message = google_class("tensorflow.Event")(wall_time=step + 0.5, step=step)
    for value in values:
        message.summary.value.add(**value)
    return message.SerializeToString()


def simple(tag, value):
    return {"tag": tag, "simple_value": value}


def tensor(tag, plugin=None, **fields):
    metadata = plugin and {"plugin_data": {"plugin_name": plugin}, "summary_description": "é"}
    return {"tag": tag, "tensor": FLOAT | fields, "metadata": metadata}


def write(path, *events):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(frame(*events))


def rows(table, names=("tag", "step", "value")):
    return list(zip(*(table[name].tolist() for name in names), strict=True))


def scalars(*events, **options):
    return rows(read_scalars(io.BytesIO(frame(*events)), **options))


def test_the_table_keeps_file_order_and_has_plain_columns(tmp_path):
    write(tmp_path / NAME, event(2**40, simple("b", 0.25), simple("a", 0.0)), event(-1))
    write(tmp_path / NAME, event(-3, simple("b", float("inf"))))
    table = read_scalars(tmp_path)
    assert rows(table, table) == [
        (".", "b", 2**40, 2**40 + 0.5, 0.25),
        (".", "a", 2**40, 2**40 + 0.5, 0.0),
        (".", "b", -3, -2.5, float("inf")),
    ]
    assert {name: column.dtype.name for name, column in table.items()} == {
        "run": "object",
        "tag": "object",
        "step": "int64",
        "wall_time": "float64",
        "value": "float64",
    }


@pytest.mark.filterwarnings("ignore:.*already read")
def test_runs_are_named_by_folder(tmp_path, monkeypatch):
    for step, run in enumerate(["b", "a/train", "a/eval", "."]):
        write(tmp_path / run / NAME, event(step, simple("loss", 1)))
    (tmp_path / "b" / "notes.txt").write_text("no events")
    (tmp_path / "b" / f"._{NAME}").write_text("what macOS leaves in an archive")
    (tmp_path / "b" / "circle").symlink_to(tmp_path)
    (tmp_path / "linked").symlink_to(tmp_path / "a" / "eval")
    monkeypatch.chdir(tmp_path)

    def runs(source, **options):
        return rows(read_scalars(source, **options), ["run", "step"])

    everything = [(".", 3), ("a/eval", 2), ("a/train", 1), ("b", 0)]
    assert runs(tmp_path) == runs(".") == everything
    assert runs(".", shard=(1, 2)) == everything[1::2]
    assert runs("a/*") == runs("a/**") == runs(f"a/*/{NAME}") == [("eval", 2), ("train", 1)]
    assert runs(["a/train", tmp_path / "linked"]) == [("a/train", 1), ("linked", 2)]
    assert runs(NAME) == [(".", 3)]
    assert [event.step for event in read_events("a")] == [2, 1]


def test_a_folder_without_logs_gives_an_empty_table_and_a_warning(tmp_path):
    with pytest.warns(DamageWarning, match="no event file"):
        table = read_scalars(tmp_path, drop_superseded=True)
    assert [len(column) for column in table.values()] == [0] * 5
    with pytest.raises(FileNotFoundError):
        read_scalars(tmp_path / "misspelt")


def test_a_file_of_other_records_is_not_taken_for_an_empty_log():
    with pytest.warns(DamageWarning, match="is this an event file"):
        assert scalars(field(1, b"")) == []


def test_a_tag_is_marked_once_for_its_own_run(tmp_path):
    later = event(1, tensor("loss", float_val=[2]))
    write(tmp_path / "a" / NAME, event(0, tensor("loss", "scalars", float_val=[1])))
    write(tmp_path / "a" / f"{NAME}2", later)
    write(tmp_path / "b" / NAME, later)
    assert rows(read_scalars(tmp_path), ["run", "value"]) == [("a", 1), ("a", 2)]


def test_tensors_of_other_plugins_are_no_scalars():
    plugins = ["scalars", "hparams", None, "scalars", None]
    events = [event(n, tensor("a", plugin, float_val=[n])) for n, plugin in enumerate(plugins)]
    assert scalars(*events, event(5, {"tag": "a", "histo": {}})) == [("a", n, n) for n in (0, 3, 4)]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tensor_content": struct.pack("<f", 0.1)}, float(np.float32(0.1))),
        ({"dtype": "DT_DOUBLE", "double_val": [0.1]}, 0.1),
        ({"dtype": "DT_DOUBLE", "tensor_content": struct.pack("<d", 0.1)}, 0.1),
        ({"dtype": "DT_INT64", "int64_val": [-7]}, -7),
        ({"dtype": "DT_HALF", "half_val": [0x3E00]}, 1.5),
        ({"dtype": "DT_BFLOAT16", "tensor_content": b"\xc0\x3f"}, 1.5),
        ({"tensor_shape": {"dim": [{"size": 1}]}, "float_val": [2]}, 2),
        ({}, 0),
    ],
)
def test_every_form_of_a_scalar_tensor(fields, expected):
    events = event(0, tensor("a", "scalars", **fields)), event(1, tensor("a", **fields))
    assert scalars(*events) == [("a", 0, expected), ("a", 1, expected)]


@pytest.mark.parametrize(
    "fields",
    [
        {"tensor_shape": {"dim": [{"size": 2**28}]}, "float_val": [1]},
        {"tensor_content": b"abc"},
        {"dtype": "DT_STRING", "string_val": [b"1"]},
        {"dtype": "DT_VARIANT"},
    ],
)
def test_a_scalar_that_is_not_one_number_is_left_out_with_a_warning(fields):
    with pytest.warns(DamageWarning, match="record 1 .* no single number for the scalar 'a'"):
        assert scalars(event(0, simple("a", 1)), event(1, tensor("a", **fields))) == [("a", 0, 1)]


def test_a_restart_drops_nothing_unless_asked():
    events = [event(step, simple("a", n)) for n, step in enumerate([0, 1, 2, 3, 2, 3, 4])]
    events.insert(3, event(9, simple("b", 9)))
    assert [value for _, _, value in scalars(*events)] == [0, 1, 2, 9, 3, 4, 5, 6]
    assert [value for _, _, value in scalars(*events, drop_superseded=True)] == [0, 1, 9, 4, 5, 6]


def test_unusual_encodings_count_each_value_once():
    first = event(0, simple("a", 1))
    joined = event(1, simple("a", 2)) + event(2, simple("a", 3))
    partly_new = event(3, simple("a", 4), simple("b", 5))
    replaced = event(4, simple("a", 6)) + field(3, b"brain.Event:2")
    expected = [("a", 0, 1), ("a", 2, 2), ("a", 2, 3), ("a", 3, 4), ("b", 3, 5)]
    assert scalars(first, joined, partly_new, replaced) == expected


@pytest.mark.skipif(not _loops.COMPILED, reason="needs the C loops")
@pytest.mark.filterwarnings("ignore::tfmsgs.io.DamageWarning")
def test_mutated_events_read_the_same_in_c_and_in_python(monkeypatch):
    rng = random.Random(2)
    plain = event(300, simple("a", 1.5), tensor("b", "scalars", float_val=[2.5]))
    events = [record for _ in range(3000) for record in (plain, mutated(plain, rng))]

    def outcome():
        errors = []
        table = read_scalars(io.BytesIO(frame(*events)), on_damage=errors.append)
        return repr(rows(table, table)), [error.record for error in errors]

    def is_damaged(record):
        try:
            google_class("tensorflow.Event").FromString(record)
        except GoogleDecodeError:
            return True
        return False

    in_c = outcome()
    monkeypatch.setattr("tfmsgs.io._events.scalars.COMPILED", False)
    assert in_c == outcome()
    assert in_c[1] == [number for number, record in enumerate(events) if is_damaged(record)]


def test_a_half_written_last_record_warns_and_keeps_the_rest(tmp_path):
    last = frame(event(1, simple("a", 2)))
    write(tmp_path / "later" / NAME, event(2, simple("a", 3)))
    for size in range(1, len(last)):
        (tmp_path / NAME).write_bytes(frame(event(0, simple("a", 1))) + last[:size])
        with pytest.warns(DamageWarning, match=f"{NAME}: record 1 .* half written"):
            assert read_scalars(tmp_path)["value"].tolist() == [1, 3]
        with pytest.warns(DamageWarning, match="half written"):
            assert [event.step for event in read_events(tmp_path)] == [0, 2]


@pytest.mark.parametrize("tail", [bytes(64), flipped(frame(b""), 100), frame(b"\xff")], ids=len)
def test_other_damage_raises_or_is_skipped(tmp_path, tail):
    (tmp_path / NAME).write_bytes(frame(event(0, simple("a", 1))) + tail)
    with pytest.raises(RecordError, match=f"{NAME}: record 1"):
        read_scalars(tmp_path)
    assert len(until_error(read_events(tmp_path), RecordError)[0]) == 1
    with pytest.warns(DamageWarning, match="skipped"):
        assert rows(read_scalars(tmp_path, on_damage="warn")) == [("a", 0, 1)]


def test_follow_sees_each_event_once_as_files_grow_and_appear(tmp_path, monkeypatch):
    data = frame(event(1), event(2))

    def grow():
        for size in range(len(data) + 1):
            yield (tmp_path / NAME).write_bytes(data[:size])
        yield write(tmp_path / "new" / NAME, event(3))
        yield write(tmp_path / NAME, event(4))

    steps = grow()
    monkeypatch.setattr("time.sleep", lambda _: next(steps))
    events = read_events(tmp_path, follow=True)
    assert [next(events).step for _ in range(4)] == [1, 2, 3, 4]


def test_follow_gives_up_when_idle_and_tells_of_the_half_written_record(tmp_path):
    (tmp_path / NAME).write_bytes(frame(event(1), event(2))[:-1])
    events = read_events(tmp_path / NAME, follow=True, poll_interval=0.001, idle_timeout=0.01)
    with pytest.warns(DamageWarning, match="half written"):
        assert [event.step for event in events] == [1]


@pytest.mark.parametrize(
    ("before", "after"),
    [(frame(b"\x10\x01"), b""), (gzip.compress(frame(b"\x10\x01")), bytes(100))],
    ids=["shrunk", "compressed"],
)
def test_follow_refuses_a_file_that_it_cannot_go_on_in(tmp_path, monkeypatch, before, after):
    (tmp_path / NAME).write_bytes(before)
    events = read_events(tmp_path, follow=True, poll_interval=0, idle_timeout=1)
    assert next(events).step == 1
    monkeypatch.setattr("time.sleep", lambda _: (tmp_path / NAME).write_bytes(after))
    with pytest.raises(tfmsgs.DecodeError, match=f"{NAME}: only a plain file that grows"):
        next(events)


def test_follow_refuses_at_once_what_would_wait_for_ever(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_events(tmp_path / "misspelt", follow=True)
    with pytest.raises(TypeError, match="open file"):
        read_events(io.BytesIO(), follow=True)
    with pytest.raises(ValueError, match="shard"):
        read_events(tmp_path, follow=True, shard=(0, 2))
