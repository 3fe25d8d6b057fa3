import io
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import tfmsgs
from tests.faults import disk_full_at, each_fault
from tests.oracle import google_class
from tfmsgs.io import DamageWarning, EventWriter, read_events, read_records, read_scalars
from tfmsgs.tensorflow import GraphDef


@pytest.fixture
def writer(tmp_path):
    with EventWriter(tmp_path / "new" / "run") as writer:
        yield writer


def written(writer):
    """Return the events so far, as Google's protobuf reads them."""
    return list(map(google_class("tensorflow.Event").FromString, read_records(writer.path)))


def last_value(writer):
    (value,) = written(writer)[-1].summary.value
    return value


def test_events_can_be_read_while_the_writer_is_open(writer):
    start = time.time()
    writer.scalar("loss", np.float32(0), np.int64(3), wall_time=12.5)
    writer.scalar("loss", np.array(2), 4)
    version, first, second = written(writer)
    assert version.file_version == "brain.Event:2"
    assert (first.step, first.wall_time) == (3, 12.5)
    assert first.summary.value[0].WhichOneof("value") == "simple_value"
    assert second.summary.value[0].simple_value == 2
    assert start <= second.wall_time <= time.time()


def test_writers_in_one_folder_keep_their_order(tmp_path):
    for step in range(12):
        with EventWriter(tmp_path) as writer:
            writer.scalar("a", 0, step)
    assert read_scalars(tmp_path)["step"].tolist() == list(range(12))


@pytest.mark.parametrize(
    ("values", "bins", "buckets"),
    [
        ([[0, 1], [1, 4]], 2, {2: 3, 4: 1}),
        ([-5, 0.5, 9], [0, 1], {0: 1, 1: 1, 9: 1}),
        ([3, 3], 30, {3: 2}),
        ([1e20, 1e20], 30, {1e20: 2}),
    ],
)
def test_histogram(writer, values, bins, buckets):
    writer.histogram("weights", values, 0, bins=bins)
    histogram, flat = last_value(writer).histo, np.ravel(values)
    pairs = zip(histogram.bucket_limit, histogram.bucket, strict=True)
    assert {limit: count for limit, count in pairs if count} == buckets
    assert (histogram.min, histogram.max, histogram.num) == (min(flat), max(flat), len(flat))
    assert (histogram.sum, histogram.sum_squares) == (sum(flat), sum(flat**2))


@pytest.mark.parametrize("shape", [(3, 5), (3, 5, 1), (3, 5, 2), (3, 5, 3), (3, 5, 4)])
@pytest.mark.parametrize("scale", [1, 1 / 255])
def test_an_array_becomes_a_png(writer, shape, scale):
    pixels = np.random.default_rng(0).integers(256, size=shape)
    writer.image("picture", np.asfortranarray(pixels * scale), 0)
    image = last_value(writer).image
    decoded = Image.open(io.BytesIO(image.encoded_image_string))
    assert decoded.size == (image.width, image.height) == (5, 3)
    assert np.array_equal(decoded, pixels.squeeze())


def test_an_encoded_image_is_kept(writer):
    file = io.BytesIO()
    Image.new("RGB", (2, 2)).save(file, "JPEG")
    writer.image("photo", file.getvalue(), 0)
    assert last_value(writer).image.encoded_image_string == file.getvalue()


def test_text(writer):
    writer.text("notes", "größe", 0)
    value = last_value(writer)
    assert value.metadata.plugin_data.plugin_name == "text"
    assert value.tensor.string_val == ["größe".encode()]


@pytest.mark.parametrize(
    ("method", "value"),
    [
        ("scalar", "1.5"),
        ("scalar", [1, 2]),
        ("image", np.zeros((3, 8, 8))),
        ("image", np.full((2, 2), 256)),
        ("image", b"<svg/>"),
        ("text", 5),
    ],
)
def test_a_mistake_writes_nothing(writer, method, value):
    with pytest.raises((TypeError, ValueError)):
        getattr(writer, method)("tag", value, 0)
    assert len(written(writer)) == 1


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF"])
def test_an_encoded_image_gets_its_size_from_its_header(writer, format):
    file = io.BytesIO()
    Image.new("RGB", (300, 2)).save(file, format)
    writer.image("photo", file.getvalue(), 0)
    assert (last_value(writer).image.width, last_value(writer).image.height) == (300, 2)


def test_hparams_keep_their_kinds(writer):
    given = {"rate": np.float32(0.5), "size": 0, "on": np.False_, "name": "", "seed": 2**60 + 1}
    writer.hparams(given, wall_time=7)
    content = last_value(writer).metadata.plugin_data.content
    start = google_class("tensorboard.hparams.HParamsPluginData").FromString(content)
    assert {
        name: [(field.name, item) for field, item in value.ListFields()]
        for name, value in start.session_start_info.hparams.items()
    } == {
        "rate": [("number_value", 0.5)],
        "size": [("number_value", 0)],
        "on": [("bool_value", False)],
        "name": [("string_value", "")],
        "seed": [("string_value", "1152921504606846977")],
    }
    with pytest.raises(TypeError, match="'layers' is a list"):
        writer.hparams({"layers": [1, 2]})


def test_a_graph_is_a_message_or_its_bytes(writer):
    data = google_class("tensorflow.GraphDef")(node=[{"name": "x"}]).SerializeToString()
    writer.graph(GraphDef.parse(data))
    writer.graph(data)
    for mistake in b"\xff", "graph.pb":
        with pytest.raises((TypeError, ValueError)):
            writer.graph(mistake)
    assert [event.graph_def for event in written(writer)[1:]] == [data, data]


def steps(folder):
    return read_scalars(folder)["step"].tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("room", [0, 5, 12, 30])
@pytest.mark.parametrize("scheme", ["", "file://"])
def test_a_record_that_a_full_disk_tears_is_cut_off(tmp_path, room, scheme):
    with EventWriter(f"{scheme}{tmp_path}") as writer:
        writer.scalar("a", 0, 0)
        [file] = tmp_path.iterdir()
        with disk_full_at(file.stat().st_size + room), pytest.raises(OSError, match="tfevents"):
            writer.scalar("a", 0, -1)
        for step in range(1, 101):
            writer.scalar("a", 0, step)
    assert steps(tmp_path) == list(range(101))


def test_where_a_torn_record_cannot_be_cut_off_a_new_file_takes_over(tmp_path, monkeypatch):
    class AppendOnly(io.FileIO):
        def truncate(self, size):
            raise io.UnsupportedOperation

    with monkeypatch.context() as patch:
        patch.setattr("builtins.open", lambda path, mode, buffering: AppendOnly(path, mode))
        writer = EventWriter(tmp_path)
    with writer:
        writer.scalar("a", 0, 0)
        with disk_full_at(os.path.getsize(writer.path) + 20), pytest.raises(OSError, match="large"):
            writer.scalar("a", 0, 1)
        writer.scalar("a", 0, 2)
    with pytest.warns(DamageWarning, match="half written"):
        assert steps(tmp_path) == [0, 2]


@pytest.mark.filterwarnings("error")
def test_a_log_stays_whole_after_every_fault(tmp_path):
    for number, fault in enumerate(each_fault()):
        writer, done = None, []
        with fault:
            writer = EventWriter(folder := tmp_path / str(number))
            for step in range(2):
                writer.scalar("a", 0, step)
                done.append(step)
            writer.close()
        if writer is None:
            assert not list((tmp_path / str(number)).iterdir()), fault
        elif len(done) < 2:
            with writer:
                writer.scalar("a", 0, 9)
            assert steps(folder) in ([*done, 9], [*done, len(done), 9]), fault
        else:
            writer.close()
            assert steps(folder) == done, fault


@pytest.mark.parametrize("scheme", ["", "memory:/"])
def test_threads_share_a_writer(tmp_path, scheme):
    with EventWriter(folder := f"{scheme}{tmp_path}") as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda step: writer.text("a", "x" * 20_000, step), range(200)))
    assert sorted(event.step for event in read_events(folder, tag="a")) == list(range(200))
    with pytest.raises(ValueError, match="closed"):
        writer.scalar("a", 0, 0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_goes_on_in_a_file_of_its_own(tmp_path):
    with EventWriter(tmp_path) as writer:
        writer.scalar("a", 0, 0)
        if not (child := os.fork()):
            try:
                with writer:
                    writer.scalar("a", 0, 1)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        writer.scalar("a", 0, 2)
    assert steps(writer.path) == [0, 2]
    assert sorted(steps(tmp_path)) == [0, 1, 2]


@pytest.mark.filterwarnings("error")
def test_a_run_that_diverges_is_still_logged(tmp_path):
    with EventWriter(tmp_path) as writer:
        writer.histogram("w", [0, np.nan, 1, 1, 4, -np.inf], 0, bins=2)
        writer.histogram("w", [np.nan], 1)
        writer.histogram("w", [-1e308, 1e308], 2, bins=2)
        writer.image("i", np.full((2, 2), np.nan), 0)
    table = tfmsgs.io.read_histograms(tmp_path)
    assert [edges.tolist() for edges in table["edges"]] == [[0, 2, 4], [0], [-1e308, 0, 1e308]]
    assert [counts.tolist() for counts in table["counts"]] == [[3, 1], [], [1, 1]]
    assert [e.summary.value[0].histo.num for e in read_events(tmp_path, tag="w")] == [6, 1, 2]
    assert tfmsgs.io.read_images(tmp_path)["width"].tolist() == [2]
