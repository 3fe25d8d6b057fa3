"""Logs that five frameworks write, as we read them and as TensorBoard's own plug-ins do."""

import json
from urllib.parse import urlencode

import keras
import numpy as np
import pandas as pd
import pytest
import tensorboardX
import tensorflow as tf
from tensorboard import context as request_context
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.graph.graphs_plugin import GraphsPlugin
from tensorboard.plugins.histogram.histograms_plugin import HistogramsPlugin
from tensorboard.plugins.hparams import api as hp
from tensorboard.plugins.hparams.hparams_plugin import HParamsPlugin
from tensorboard.plugins.image.images_plugin import ImagesPlugin
from tensorboard.plugins.scalar.scalars_plugin import ScalarsPlugin
from torch.utils import tensorboard as torch_tensorboard
from werkzeug.test import Client

from tests.shared import CORPUS, WILD, needs_shared
from tfmsgs import io
from tfmsgs.tensorflow import GraphDef

RNG = np.random.default_rng(0)
PIXELS = RNG.integers(256, size=(2, 4, 6, 3), dtype=np.uint8)
WEIGHTS = RNG.normal(size=200).astype(np.float32)
HPARAMS = {"rate": 0.01, "size": 32, "optimizer": "adam", "dropout": False}


class TensorBoard:
    """Calls the plug-ins' routes in this process, as TensorBoard's page does."""

    def __init__(self, logdir):
        multiplexer = plugin_event_multiplexer.EventMultiplexer(size_guidance={"tensors": 0})
        multiplexer.AddRunsFromDirectory(str(logdir)).Reload()
        self.provider = data_provider.MultiplexerDataProvider(multiplexer, str(logdir))
        self._context = TBContext(
            data_provider=self.provider,
            sampling_hints=dict.fromkeys(["scalars", "histograms", "images"], 10**9),
        )

    def ask(self, plugin, route, query="", **arguments):
        app = plugin(self._context).get_plugin_apps()[route]
        response = Client(app).get(f"{route}?{query or urlencode(arguments)}")
        assert response.status_code == 200
        return json.loads(response.data) if response.is_json else response.data

    def tags(self, plugin):
        runs = self.ask(plugin, "/tags")
        return [(run, tag, facts) for run in runs for tag, facts in runs[run].items()]

    def sessions(self):
        request = {"sliceSize": 100, "allowedStatuses": ["STATUS_UNKNOWN", "STATUS_SUCCESS"]}
        answer = self.ask(HParamsPlugin, "/session_groups", request=json.dumps(request))
        return answer["sessionGroups"]


def write_tf1(folder):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session, v1.summary.FileWriter(folder) as writer:
        v1.summary.scalar("loss", 0.5)
        v1.summary.histogram("weights", WEIGHTS)
        v1.summary.image("sample", PIXELS)
        v1.summary.text("notes", tf.constant("größe"))
        writer.add_summary(hp.hparams_pb(HPARAMS).SerializeToString())
        for step in range(3):
            writer.add_summary(session.run(v1.summary.merge_all()), step)


def write_tf2(folder):
    with (writer := tf.summary.create_file_writer(folder)).as_default():
        hp.hparams(HPARAMS)
        for step in range(3):
            tf.summary.scalar("loss", 0.5, step)
            tf.summary.histogram("weights", WEIGHTS * step, step)
            tf.summary.image("sample", PIXELS, step, description="Two at a time")
            tf.summary.text("notes", [["a", "b"], ["größe", ""]], step)
        tf.summary.histogram("weights", [], 3, buckets=0)
    writer.close()


def write_keras(folder):
    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(2)])
    model.compile("sgd", "mse", run_eagerly=True)
    board = keras.callbacks.TensorBoard(folder, histogram_freq=1, write_images=True)
    data = RNG.random((4, 3)), RNG.random((4, 2))
    callbacks = [board, hp.KerasCallback(folder, HPARAMS)]
    model.fit(*data, epochs=2, validation_data=data, callbacks=callbacks, verbose=0)


def write_as_pytorch(writer):
    with writer:
        for step in range(3):
            writer.add_scalar("loss", 0.5, step)
            writer.add_histogram("weights", WEIGHTS * step, step)
            writer.add_image("sample", PIXELS[0], step, dataformats="HWC")
            writer.add_text("notes", "größe", step)
        writer.add_hparams(HPARAMS, {"best": 0.5})


@pytest.fixture(scope="module")
def frameworks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frameworks")
    write_tf1(f"{folder}/tf1")
    write_tf2(f"{folder}/tf2")
    write_keras(f"{folder}/keras")
    write_as_pytorch(torch_tensorboard.SummaryWriter(folder / "pytorch"))
    write_as_pytorch(tensorboardX.SummaryWriter(folder / "tensorboardX"))
    return folder


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(None, id="frameworks"),
        pytest.param(CORPUS / "events" / "tf1", marks=needs_shared, id="corpus-tf1"),
        pytest.param(CORPUS / "events" / "tf2", marks=needs_shared, id="corpus-tf2"),
        pytest.param(WILD / "events-tf2-2020", marks=needs_shared, id="wild"),
    ],
)
def logs(request):
    logdir = request.param or request.getfixturevalue("frameworks")
    return logdir, TensorBoard(logdir)


def grouped(table, *columns):
    groups = pd.DataFrame(table).groupby(["run", "tag"])
    return {key: rows[list(columns)].to_numpy(object).tolist() for key, rows in groups}


def test_scalars_are_tensorboards(logs):
    logdir, board = logs
    assert grouped(io.read_scalars(logdir), "wall_time", "step", "value") == {
        (run, tag): board.ask(ScalarsPlugin, "/scalars", run=run, tag=tag)
        for run, tag, _ in board.tags(ScalarsPlugin)
    }


def test_histograms_are_tensorboards(logs):
    logdir, board = logs
    ours = grouped(io.read_histograms(logdir), "wall_time", "step", "edges", "counts")
    assert ours.keys() == {(run, tag) for run, tag, _ in board.tags(HistogramsPlugin)}
    for (run, tag), rows in ours.items():
        theirs = board.ask(HistogramsPlugin, "/histograms", run=run, tag=tag)
        for (*when, edges, counts), (*their_when, buckets) in zip(rows, theirs, strict=True):
            assert when == their_when
            our_buckets = np.stack([edges[:-1], edges[1:], counts], 1)
            # TensorBoard rounds the old form to float32.
            np.testing.assert_allclose(our_buckets, np.reshape(buckets, (-1, 3)), rtol=1e-7)


def test_images_are_tensorboards(logs):
    logdir, board = logs
    table, theirs = io.read_images(logdir), {}
    for run, tag, facts in board.tags(ImagesPlugin):
        samples = range(facts["samples"])
        images = (
            i
            for n in samples
            for i in board.ask(ImagesPlugin, "/images", run=run, tag=tag, sample=n)
        )
        theirs[run, tag] = [
            [image["step"], board.ask(ImagesPlugin, "/individualImage", image["query"])]
            for image in sorted(images, key=lambda image: image["step"])
        ]
    assert grouped(table, "step", "data") == theirs
    sizes = [tf.io.decode_image(data).shape[:2] for data in table["data"]]
    assert list(zip(table["height"], table["width"], strict=True)) == sizes


def test_texts_are_tensorboards(logs):
    """Its route gives HTML, so this asks for what the plug-in makes that of."""
    logdir, board = logs
    runs = board.provider.read_tensors(
        request_context.RequestContext(), experiment_id="", plugin_name="text", downsample=10**9
    )
    assert grouped(io.read_texts(logdir), "step", "text") == {
        (run, tag): [[point.step, text.decode()] for point in points for text in point.numpy.flat]
        for run in runs
        for tag, points in runs[run].items()
    }


def test_each_framework_gave_every_kind(frameworks):
    for read in io.read_scalars, io.read_histograms, io.read_images, io.read_texts:
        found = {run.partition("/")[0] for run in read(frameworks)["run"]}
        assert found | {"keras"} == {"tf1", "tf2", "keras", "pytorch", "tensorboardX"}
        assert ("keras" in found) == (read is not io.read_texts)


def test_hparams_are_tensorboards_and_reach_the_runs_with_the_curves(frameworks):
    ours = io.read_hparams(frameworks)
    theirs = {
        session["name"]: group["hparams"]
        for group in TensorBoard(frameworks).sessions()
        for session in group["sessions"]
    }
    assert len(theirs) == 5
    assert {run: ours[run] for run in theirs} == theirs
    with_curves = set(io.read_scalars(frameworks)["run"])
    assert {"keras/train", "keras/validation", "pytorch", "tensorboardX"} < with_curves
    assert [ours[run] for run in with_curves] == [HPARAMS] * len(with_curves)


def test_tensorboard_shows_our_hparams_beside_the_curves(tmp_path):
    for run, rate in ("a", 0.5), ("b", 0.25):
        with io.EventWriter(tmp_path / run) as writer:
            writer.hparams({**HPARAMS, "rate": rate})
            writer.scalar("loss", 2 * rate, 1)
    board = TensorBoard(tmp_path)
    assert [
        (group["name"], group["hparams"], [metric["value"] for metric in group["metricValues"]])
        for group in board.sessions()
    ] == [("a", {**HPARAMS, "rate": 0.5}, [1]), ("b", {**HPARAMS, "rate": 0.25}, [0.5])]
    infos = board.ask(HParamsPlugin, "/experiment", request="{}")["hparamInfos"]
    assert {info["name"]: info["type"].removeprefix("DATA_TYPE_") for info in infos} == {
        "rate": "FLOAT64",
        "size": "FLOAT64",
        "optimizer": "STRING",
        "dropout": "BOOL",
    }


def test_tensorboard_shows_our_graph(tmp_path):
    graph = tf.function(lambda x: x * 2).get_concrete_function(tf.TensorSpec([])).graph
    with io.EventWriter(tmp_path / "run") as writer:
        writer.graph(GraphDef.parse(graph.as_graph_def().SerializeToString()))
    board = TensorBoard(tmp_path)
    assert board.ask(GraphsPlugin, "/info")["run"]["run_graph"]
    assert board.ask(GraphsPlugin, "/graph", run="run").decode() == str(graph.as_graph_def())


def test_pytorchs_purge_step_supersedes_every_tag(tmp_path):
    with torch_tensorboard.SummaryWriter(tmp_path) as writer:
        for step in 1, 2, 3:
            writer.add_scalar("a", 0, step)
            writer.add_scalar("b", 0, step)
    with torch_tensorboard.SummaryWriter(tmp_path, purge_step=2) as writer:
        writer.add_scalar("a", 1, 2)
    assert grouped(io.read_scalars(tmp_path, drop_superseded=True), "step", "value") == {
        (".", "a"): [[1, 0], [2, 1]],
        (".", "b"): [[1, 0]],
    }
