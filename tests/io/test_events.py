import builtins
import gzip
import io
import os
import random
import struct
import warnings

import fsspec
import numpy as np
import pytest
from google.protobuf.message import DecodeError as GoogleDecodeError

import tfmsgs
from tests.io.event_files import NAME, event, image, restart, rows, simple, strings, tensor, write
from tests.io.framing import field, flipped, frame, mutated, until_error
from tests.oracle import google_class
from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs.io import DamageWarning, RecordError, read_events, read_scalars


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


@pytest.mark.parametrize("read", [read_scalars, read_events])
def test_nothing_to_read_is_an_error(tmp_path, read):
    (tmp_path / "empty").mkdir()
    (tmp_path / "_SUCCESS").touch()
    for source in tmp_path, tmp_path / "e*":
        with pytest.raises(FileNotFoundError, match="holds no event file"):
            read(source)
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "misspelt")
    (tmp_path / NAME).write_text("only called an event file")
    with pytest.raises(RecordError, match=NAME):
        list(read(tmp_path))


@pytest.mark.parametrize("ending", [":Zone.Identifier", ".txt", ".md5", ".dvc"])
def test_a_note_beside_a_log_is_no_log(tmp_path, ending):
    write(tmp_path / NAME, event(0, simple("a", 1)))
    (stray := tmp_path / f"{NAME}{ending}").write_text("[ZoneTransfer]\r\nZoneId=3\r\n")
    for source in tmp_path, tmp_path / "*":
        assert rows(read_scalars(source)) == [("a", 0, 1)]
    with pytest.raises(RecordError, match="is this a TFRecord file"):
        read_scalars(stray)


def test_a_log_with_a_damaged_start_is_damage_and_one_just_made_is_empty(tmp_path):
    (tmp_path / f"{NAME}2").touch()
    assert rows(read_scalars(tmp_path)) == []
    (tmp_path / NAME).write_bytes(flipped(frame(event(0), event(1, simple("a", 1))), 0))
    with pytest.raises(RecordError, match="record 0"):
        read_scalars(tmp_path)
    assert rows(read_scalars(tmp_path, on_damage=lambda error: None)) == [("a", 1, 1)]


@pytest.mark.parametrize(("module", "function"), [(os, "scandir"), (builtins, "open")])
def test_what_cannot_be_read_is_damage(tmp_path, monkeypatch, module, function):
    def refuse(path, *arguments):
        if "locked" in os.path.relpath(path, tmp_path):
            raise PermissionError(13, "Permission denied", path)
        return real(path, *arguments)

    for run in "locked", "open":
        write(tmp_path / run / NAME, event(0, simple("a", 1)))
    real = getattr(module, function)
    with monkeypatch.context() as patch:
        patch.setattr(module, function, refuse)
        for read in read_scalars, tfmsgs.io.read_hparams, lambda logs: list(read_events(logs)):
            with pytest.raises(RecordError, match=r"locked.*Permission denied"):
                read(tmp_path)
        with pytest.warns(DamageWarning, match=r"locked.*Permission denied"):
            table = read_scalars(tmp_path, on_damage="warn")
    assert table["run"].tolist() == ["open"]


def test_a_run_that_is_deleted_meanwhile_is_damage(tmp_path):
    for run in "a", "b":
        write(tmp_path / run / NAME, event(0, simple("a", 1)))
    (tmp_path / "self").symlink_to("self")
    with pytest.raises(RecordError, match=f"b.{NAME}"):
        read_scalars(tmp_path, progress=lambda *_: (tmp_path / "b" / NAME).unlink())


def test_a_remote_log_is_read_as_it_is_now(tmp_path):
    store, url = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    for steps in [0], [0, 1]:
        store.pipe(f"{url}/run/{NAME}", frame(*(event(n, simple("a", 1)) for n in steps)))
        assert rows(read_scalars(url), ["run", "step"]) == [("run", n) for n in steps]


def test_globs_choose_runs_and_tags(tmp_path):
    for run in "a/train", "a/eval", "b[1]":
        values = simple("loss", 1), simple("top/1", 2)
        write(tmp_path / run / NAME, event(0), event(0, *values), event(1, *values))
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged" / NAME).write_bytes(frame(b"\xff"))

    def chosen(**options):
        return sorted(set(rows(read_scalars(tmp_path, **options), ["run", "tag"])))

    assert chosen(run="*/train") == [("a/train", "loss"), ("a/train", "top/1")]
    assert chosen(run=["b[1]", "*eval"], tag="t*") == [("a/eval", "top/1"), ("b[1]", "top/1")]
    assert chosen(run="a/*", tag="loss", shard=(1, 2)) == [("a/train", "loss")]
    assert chosen(run="none") == chosen(run="a/*", tag="LOSS") == chosen(run=[]) == []
    events = read_events(tmp_path, run="a/eval", tag="loss")
    assert [[value.tag for value in each.summary.value] for each in events] == [["loss"]] * 2
    with pytest.raises(TypeError, match="globs"):
        read_scalars(tmp_path, tag=b"loss")


def test_what_is_left_out_is_not_decoded():
    broken = field(5, field(1, field(1, b"b") + field(4, b"\xff")) + field(1, field(1, b"c")))
    good = event(1, simple("a", 1))
    assert scalars(broken, broken + good, broken, tag="a") == [("a", 1, 1)]
    assert scalars(event(0, image("b", b"x")), broken, good) == [("a", 1, 1)]
    with pytest.raises(RecordError, match="not a valid Event"):
        scalars(broken, good)


@pytest.mark.parametrize("read", [read_scalars, lambda *a, **k: list(read_events(*a, **k))])
def test_progress_ends_at_the_size_of_the_files(tmp_path, read):
    for run in "a", "b":
        write(tmp_path / run / NAME, event(0, simple("a", 1)))
    calls, size = [], (tmp_path / "a" / NAME).stat().st_size
    read(tmp_path, progress=lambda *call: calls.append(call))
    assert calls == [(size, 2 * size), (2 * size, 2 * size)]


def test_a_file_of_other_records_is_not_taken_for_an_empty_log():
    with pytest.raises(RecordError, match="is this an event file"):
        scalars(field(1, b""))


@pytest.mark.parametrize("value", [simple("a", 1), tensor("a", "scalars", float_val=[1])])
def test_scalars_under_a_tag_of_another_plugin_are_read(value):
    texts = [event(0, strings("a", "text", [b"x"])), event(0, strings("a", None, [b"y"]))]
    assert scalars(*texts, event(1, value), texts[1], event(2, value)) == [("a", 1, 1), ("a", 2, 1)]


def test_a_tag_is_marked_once_for_its_own_run(tmp_path):
    later = event(1, tensor("loss", float_val=[2]))
    write(tmp_path / "a" / NAME, event(0, tensor("loss", "scalars", float_val=[1])))
    write(tmp_path / "a" / f"{NAME}2", later)
    write(tmp_path / "b" / NAME, later)
    assert rows(read_scalars(tmp_path), ["run", "value"]) == [("a", 1), ("a", 2)]


def test_a_tags_first_event_decides_its_plugin():
    plugins = [None, "scalars", "hparams", None]
    events = [event(n, tensor("a", plugin, float_val=[n])) for n, plugin in enumerate(plugins)]
    assert scalars(*events, event(5, {"tag": "a", "histo": {}})) == [("a", n, n) for n in (1, 2, 3)]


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
def test_a_scalar_that_is_not_one_number_is_damage(fields):
    with pytest.raises(RecordError, match=r"record 1 .* no single number for the scalar 'a'"):
        scalars(event(0, simple("a", 1)), event(1, tensor("a", **fields)))
    errors = []
    assert scalars(event(1, tensor("a", "scalars", **fields)), on_damage=errors.append) == []
    assert [error.record for error in errors] == [0]


def test_a_restart_drops_nothing_unless_asked():
    events = [event(step, simple("a", n)) for n, step in enumerate([0, 1, 2, 3, 2, 3, 4])]
    events.insert(3, event(9, simple("b", 9)))
    assert [value for _, _, value in scalars(*events)] == [0, 1, 2, 9, 3, 4, 5, 6]
    assert [value for _, _, value in scalars(*events, drop_superseded=True)] == [0, 1, 9, 4, 5, 6]


def standing(folder, *files):
    for number, events in enumerate(files):
        write(folder / f"{NAME}{number}", *events)
    return [(tag, step) for tag, step, _ in rows(read_scalars(folder, drop_superseded=True))]


@pytest.mark.parametrize(
    ("times", "steps"),
    [((1, 3, 2), [1, 3, 2]), ((1, 3, 4), [1, 2]), ((1, 3, 3), [1, 2]), ((1, 3, 0), [1, 2])],
    ids=["side by side", "later", "at once", "no clock"],
)
def test_between_files_the_wall_time_says_which_row_is_later(tmp_path, times, steps):
    one, three, two = (
        event(step, simple("a", 0), wall_time=time)
        for step, time in zip((1, 3, 2), times, strict=True)
    )
    assert standing(tmp_path, [one, three], [two]) == [("a", step) for step in steps]


@pytest.mark.parametrize("split", [6, 8])
@pytest.mark.parametrize("clock", [0, 100])
def test_the_start_of_a_session_supersedes_every_tag_from_its_step_on(tmp_path, split, clock):
    events = [event(step, simple(tag, 0)) for step in (1, 2, 3) for tag in "ab"]
    events += [restart(2, clock), event(2, simple("a", 0), wall_time=clock + 1)]
    assert standing(tmp_path, events[:split], events[split:]) == [("a", 1), ("b", 1), ("a", 2)]


def test_the_start_of_a_session_spares_what_another_file_logs_after_it(tmp_path):
    training = [event(step, simple("a", 0), wall_time=10 + step) for step in (1, 2)]
    assert standing(tmp_path, training, [restart(0, wall_time=5)]) == [("a", 1), ("a", 2)]


def test_unusual_encodings_count_each_value_once():
    first = event(0, simple("a", 1))
    joined = event(1, simple("a", 2)) + event(2, simple("a", 3))
    partly_new = event(3, simple("a", 4), simple("b", 5))
    replaced = event(4, simple("a", 6)) + field(3, b"brain.Event:2")
    expected = [("a", 0, 1), ("a", 2, 2), ("a", 2, 3), ("a", 3, 4), ("b", 3, 5)]
    assert scalars(first, joined, partly_new, replaced) == expected


@pytest.mark.skipif(not COMPILED, reason="needs the C loops")
@pytest.mark.parametrize("tag", [None, "[ac]"])
def test_values_that_are_left_out_are_passed_over_alike_in_c_and_in_python(monkeypatch, tag):
    rng = random.Random(3)
    plain = event(300, image("c", b"file"), simple("a", 1.5), strings("b", "text", [b"x"]))
    data = frame(*(record for _ in range(1500) for record in (plain, mutated(plain, rng))))

    def outcome():
        errors = []
        with warnings.catch_warnings(action="ignore"):
            table = read_scalars(io.BytesIO(data), tag=tag, on_damage=errors.append)
        return repr(rows(table, table)), [error.record for error in errors]

    in_c = outcome()
    monkeypatch.setattr("tfmsgs.io._events.series.COMPILED", False)
    assert in_c == outcome()


@pytest.mark.skipif(not COMPILED, reason="needs the C loops")
@pytest.mark.filterwarnings("ignore::tfmsgs.io.DamageWarning")
def test_mutated_events_read_the_same_in_c_and_in_python(monkeypatch):
    rng = random.Random(2)
    plain = event(300, simple("a", 1.5), tensor("b", "scalars", float_val=[2.5]))
    events = [record for _ in range(3000) for record in (plain, mutated(plain, rng))]

    def outcome():
        errors = []
        table = read_scalars(io.BytesIO(frame(*events)), on_damage=errors.append)
        return repr(rows(table, table)), [(error.record, error.problem) for error in errors]

    def is_damaged(record):
        try:
            google_class("tensorflow.Event").FromString(record)
        except GoogleDecodeError:
            return True
        return False

    in_c = outcome()
    monkeypatch.setattr("tfmsgs.io._events.series.COMPILED", False)
    assert in_c == outcome()
    invalid = [number for number, problem in in_c[1] if "not a valid Event" in problem]
    assert invalid == [number for number, record in enumerate(events) if is_damaged(record)]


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


@pytest.mark.parametrize("byte", [0, 9, 20, -1])
def test_damage_far_into_a_long_log_is_found_and_placed(byte):
    record = frame(event(1, simple("a", 1)))
    data = record * 9000 + flipped(record, 8 * (byte % len(record))) + record * 5
    errors = []
    assert len(read_scalars(io.BytesIO(data), on_damage=errors.append)["step"]) == 9005
    assert [(error.record, error.offset) for error in errors] == [(9000, 9000 * len(record))]
