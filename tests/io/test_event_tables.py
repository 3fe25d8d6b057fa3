"""Histograms, images, texts and hyperparameters."""

import io
import random
import struct
import sys
import tracemalloc

import pytest
from PIL import Image

from tests.io.event_files import (
    NAME,
    event,
    hparams_value,
    image,
    rows,
    session,
    simple,
    strings,
    tensor,
    write,
)
from tests.io.framing import field, frame, mutated
from tests.oracle import google_class
from tfmsgs._runtime.binary.codec import COMPILED
from tfmsgs.io import (
    DamageWarning,
    RecordError,
    read_histograms,
    read_hparams,
    read_images,
    read_texts,
)

FIRST = ["run", "tag", "step", "wall_time"]


def log(*values):
    return io.BytesIO(frame(*(event(step, value) for step, value in enumerate(values))))


def histo(**fields):
    return {"tag": "a", "histo": fields}


def buckets(*numbers, shape=None, plugin="histograms", **fields):
    dimensions = [{"size": size} for size in shape or (len(numbers) // 3, 3)]
    content = struct.pack(f"<{len(numbers)}d", *numbers)
    fields = fields or {"dtype": "DT_DOUBLE", "tensor_content": content}
    return tensor("a", plugin, tensor_shape={"dim": dimensions}, **fields)


OLD_STYLE = google_class("tensorflow.HistogramProto")(max=2, bucket_limit=[9], bucket=[4])


@pytest.mark.parametrize(
    ("value", "edges", "counts"),
    [
        (buckets(0, 1, 5, 1, 2.5, 0), [0, 1, 2.5], [5, 0]),
        (buckets(3, 3, 0, 3, 3, 2), [3, 3, 3], [0, 2]),
        (buckets(0, 1, 5, 2, 3, 6), [0, 1, 2, 3], [5, 0, 6]),
        (buckets(), [0], []),
        (buckets(shape=(1, 3), float_val=[1, 2, 3]), [1, 2], [3]),
        (
            histo(
                min=-0.5,
                max=7,
                bucket_limit=[-1, 0, 1, 8, sys.float_info.max],
                bucket=[0, 2, 0, 3, 0],
            ),
            [-0.5, 0, 1, 7],
            [2, 0, 3],
        ),
        (histo(), [0], []),
        ({"tag": "a", "obsolete_old_style_histogram": OLD_STYLE.SerializeToString()}, [0, 2], [4]),
    ],
)
def test_every_form_of_a_histogram_has_one_edge_more_than_counts(value, edges, counts):
    table = read_histograms(log(value, simple("b", 1), value))
    assert list(table) == [*FIRST, "edges", "counts"]
    assert table["step"].tolist() == [0, 2]
    assert [cell.tolist() for cell in table["edges"]] == [edges] * 2
    assert [cell.tolist() for cell in table["counts"]] == [counts] * 2
    assert table["edges"].shape == (2,)


def test_each_image_is_a_row():
    Image.new("L", (5, 3)).save(file := io.BytesIO(), "JPEG")
    table = read_images(
        log(
            strings("a", "images", [b"4", b"3", b"one\0", b"two"]),
            strings("a", None, [b"4", b"3"]),
            strings("a", None, [b"8", b"6", b"three"]),
            image("b", b"four"),
            image("c", file.getvalue(), 0, 0),
        )
    )
    assert list(table) == [*FIRST, "width", "height", "data"]
    assert rows(table, ["tag", "step", "width", "height", "data"]) == [
        ("a", 0, 4, 3, b"one\0"),
        ("a", 0, 4, 3, b"two"),
        ("a", 2, 8, 6, b"three"),
        ("b", 3, 2, 1, b"four"),
        ("c", 4, 5, 3, file.getvalue()),
    ]


def test_each_string_of_a_text_is_a_row():
    table = read_texts(
        log(
            strings("a", "text", ["größe".encode()], shape=[]),
            strings("a", None, [b"k", b"v", b"", b"w"], shape=[2, 2]),
            strings("b", "audio", [b"no text"]),
        )
    )
    assert list(table) == [*FIRST, "text"]
    assert rows(table, ["step", "text"]) == [(0, "größe"), (1, "k"), (1, "v"), (1, ""), (1, "w")]


@pytest.mark.parametrize(
    ("read", "kinds"), [(read_histograms, "OO"), (read_images, "iiO"), (read_texts, "O")]
)
def test_a_table_without_rows_has_its_columns(read, kinds):
    table = read(log(simple("a", 1)), drop_superseded=True)
    assert "".join(column.dtype.kind for column in table.values()) == "OOif" + kinds
    assert {column.shape for column in table.values()} == {(0,)}


GOOD = {
    read_histograms: buckets(0, 1, 5),
    read_images: image("a", b"file"),
    read_texts: strings("a", "text", [b"x"]),
}


@pytest.mark.parametrize(
    ("read", "bad"),
    [
        (read_histograms, buckets(1, 2, 3, 4, shape=(2, 2))),
        (read_histograms, buckets(1, 2, 3, shape=(2, 3))),
        (read_histograms, buckets(shape=(2**40, 3), float_val=[1])),
        (read_histograms, buckets(shape=(1, 3), dtype="DT_STRING", string_val=[b"1"] * 3)),
        (read_histograms, buckets(0, 2, 1, 1, 3, 1)),
        (read_histograms, histo(bucket=[1, 2], bucket_limit=[1])),
        (read_histograms, {"tag": "a"}),
        (read_images, strings("a", None, [b"4"])),
        (read_images, strings("a", None, [b"wide", b"3", b"file"])),
        (read_images, strings("a", None, [b"-4", b"3", b"file"])),
        (read_images, strings("a", None, [b"9" * 30, b"3", b"file"])),
        (read_images, tensor("a", "images", float_val=[1])),
        (read_images, image("a", b"")),
        (read_images, image("a", b"no header", 0, 0)),
        (read_images, strings("a", None, [b"0", b"3", b"no header"])),
        (read_texts, strings("a", None, [b"\xff"])),
        (read_texts, strings("a", None, [b"x"], shape=[2**40])),
        (read_texts, strings("a", None, [b"x", b"y"], shape=[])),
        (read_texts, tensor("a", "text", float_val=[1])),
    ],
)
def test_a_malformed_summary_is_damage(read, bad):
    values = GOOD[read], bad, GOOD[read]
    with pytest.raises(RecordError, match=r"record 1 .* has a malformed .* 'a': "):
        read(log(*values))
    with pytest.warns(DamageWarning, match="malformed"):
        assert read(log(*values), on_damage="warn")["step"].tolist() == [0, 2]
    assert read(log(*values), tag="b")["step"].tolist() == []


@pytest.mark.parametrize("read", GOOD)
def test_the_readers_share_runs_shards_and_restarts(tmp_path, read):
    for run in "a", "b", "c":
        write(tmp_path / run / NAME, *(event(step, GOOD[read]) for step in (1, 2, 2)))
    table = read(tmp_path, run="[bc]", shard=(1, 2), drop_superseded=True)
    assert rows(table, FIRST) == [("c", "a", 1, 1.5), ("c", "a", 2, 2.5)]


@pytest.mark.skipif(not COMPILED, reason="needs the C loops")
@pytest.mark.filterwarnings("ignore::tfmsgs.io.DamageWarning")
@pytest.mark.parametrize(
    ("read", "value"),
    [
        (read_histograms, buckets(0, 1, 5, 1, 2, 6)),
        (read_histograms, histo(min=1, max=3, num=2, bucket_limit=[1, 2, 3], bucket=[0, 1, 1])),
        (read_images, image("a", b"file")),
        (read_images, strings("a", "images", [b"12", b"3", b"one", b"two"])),
        (read_texts, strings("a", "text", ["é".encode(), b""])),
        (read_texts, strings("a", "text", [b"x"], shape=[])),
    ],
)
def test_mutated_values_read_the_same_in_c_and_in_python(monkeypatch, read, value):
    rng, plain = random.Random(4), event(300, value, value)
    data = frame(*(record for _ in range(400) for record in (plain, mutated(plain, rng))))

    def outcome():
        errors = []
        table = read(io.BytesIO(data), on_damage=errors.append)
        cells = [getattr(cell, "tobytes", cell.__repr__)() for c in table.values() for cell in c]
        return cells, [error.record for error in errors]

    monkeypatch.setattr("tfmsgs.io._records.scanner.CHUNK_SIZE", 1000)  # so that most is skimmed
    in_c = outcome()
    monkeypatch.setattr("tfmsgs.io._events.series.COMPILED", False)
    assert in_c == outcome()


def test_memory_follows_the_result(tmp_path):
    large = event(0, image("large", bytes(200_000)), image("small", b"file"))
    (tmp_path / NAME).write_bytes(frame(large) * 100)
    read_images(log(image("a", b"file")))  # imports what it needs
    tracemalloc.start()
    try:
        assert read_images(tmp_path, tag="small")["data"].tolist() == [b"file"] * 100
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()


@pytest.fixture
def runs(tmp_path):
    def write_runs(values):
        for run, value in values.items():
            write(tmp_path / run / NAME, event(0, value or simple("loss", 1)))
        return tmp_path

    return write_runs


def test_hparams_keep_their_kinds_and_the_later_value_counts(tmp_path):
    write(tmp_path / NAME, event(0, session(rate=0.1, on=False, name="é", size=1)))
    write(tmp_path / f"{NAME}2", event(0, session(size=32)))
    assert repr(read_hparams(tmp_path)) == repr(
        {".": {"name": "é", "on": False, "rate": 0.1, "size": 32.0}}
    )


def test_keras_curves_have_the_hparams_of_the_run_above(runs):
    folder = runs(
        {"a": session(x=1, y=2), "a/train": None, "a/b": session(x=3), "a/b/c/d": None, "ab": None}
    )
    first, second = {"x": 1, "y": 2}, {"x": 3}
    assert read_hparams(folder) == {"a": first, "a/train": first, "a/b": second, "a/b/c/d": second}
    assert read_hparams(folder, run="*/train", tag="y") == {"a/train": {"y": 2}}
    shards = [read_hparams(folder, shard=(index, 5)) for index in range(5)]
    assert {run: own for shard in shards for run, own in shard.items()} == read_hparams(folder)


def test_pytorch_curves_have_the_hparams_on_which_their_timed_children_agree(runs):
    folder = runs(
        {
            "one": None,
            "one/1700000000.25": session(x=1),
            "one/loss_train": None,
            "two": None,
            "two/1700000000.25": session(x=1, y=5),
            "two/1700000001.5": session(x=2, y=5),
            "sweep": None,
            "sweep/0.001": session(x=3),
        }
    )
    assert read_hparams(folder, run=["one", "*train", "two", "sweep"]) == {
        "one": {"x": 1},
        "one/loss_train": {"x": 1},
        "two": {"y": 5},
    }


def test_the_folder_of_an_experiment_is_none_of_its_trials(runs):
    folder = runs({".": hparams_value("experiment", field(2, b"")), "1700000000.5": session(x=1)})
    assert read_hparams(folder) == {"1700000000.5": {"x": 1}}


@pytest.mark.parametrize("content", [b"\xff", b"\x08\x01"])
def test_malformed_hparams_are_damage(content):
    values = session(x=1), hparams_value("session_start_info", content)
    with pytest.raises(RecordError, match=r"record 1 .* malformed hyperparameters"):
        read_hparams(log(*values))
    assert read_hparams(log(*values), on_damage=lambda error: None) == {".": {"x": 1}}
