"""TensorFlow's own answers about record and event files."""

import hashlib
import math
from collections import Counter, defaultdict

import numpy as np
import pytest

import tfmsgs
from tests.io.framing import strings_sha256
from tests.shared import CORPUS, WILD, manifest, needs_shared
from tfmsgs.io import read_events, read_examples, read_records, read_scalars
from tfmsgs.tensorflow import Example, GraphDef, SequenceExample

pytestmark = needs_shared


def marks_for(facts):
    """The largest files would take the Python codec half a minute, and show nothing more."""
    return [pytest.mark.once] if facts.get("size", 0) > 2**20 else []


def files_with(answer):
    cases = [
        pytest.param(folder / name, facts, id=name, marks=marks_for(facts))
        for folder in (CORPUS, WILD)
        for name, facts in manifest(folder).items()
        if facts["kind"] in ("tfrecord", "events") and answer in facts
    ]
    return pytest.mark.parametrize(("path", "facts"), cases)


def sha256(array):
    if array.dtype == object:
        return strings_sha256(array.ravel())
    return hashlib.sha256(array.tobytes()).hexdigest()


def column_facts(values, *lengths):
    dtype = "string" if values.dtype == object else values.dtype.name
    add = {"float32": math.fsum, "int64": sum, "string": lambda items: sum(map(len, items))}[dtype]
    return {
        "dtype": dtype,
        "count": len(values),
        "sum": add(values.tolist()),
        "sha256": sha256(values),
        "nonempty_records": np.count_nonzero(lengths[0]),
        "row_lengths_sha256": [sha256(np.array(level, np.int32)) for level in lengths],
    }


@files_with("records_sha256")
def test_records(path, facts):
    records = list(read_records(path))
    assert (len(records), strings_sha256(records)) == (facts["records"], facts["records_sha256"])
    if facts["message"]:
        messages = read_records(path, tfmsgs.find(facts["message"]))
        assert sum(1 for _ in messages) == facts["records"]


@files_with("features")
def test_examples(path, facts):
    batches = list(read_examples(path, batch_size=300))
    present = Counter(name for e in read_records(path, Example) for name in e.features.feature)
    found = {
        name: column_facts(
            np.concatenate([batch[name].values for batch in batches]),
            np.concatenate([batch[name].lengths for batch in batches]),
        )
        | {"present_records": present[name]}
        for name in (batches[-1] if batches else ())
    }
    assert found == facts["features"]


def test_features_with_no_kind_in_the_wild():
    (batch,) = read_examples(WILD / "tfrecord-gzip-taxi" / "data_tfrecord-00000-*.gz")
    empty_rows = sum(np.sum(column.lengths == 0) for column in batch.values())
    assert (batch.num_rows, len(batch), empty_rows) == (424, 18, 715)


@files_with("feature_lists")
def test_sequence_examples(path, facts):
    with pytest.raises(tfmsgs.io.RecordError, match="read it with read_sequence_examples"):
        list(read_examples(path))
    (batch,) = read_examples(path, list(facts["context"]))
    assert {name: column_facts(c.values, c.lengths) for name, c in batch.items()} == facts[
        "context"
    ]
    records = [m.feature_lists.feature_list for m in read_records(path, SequenceExample)]
    for name, expected in facts["feature_lists"].items():
        rows = [lists[name].feature if name in lists else [] for lists in records]
        steps = [feature.kind.value for row in rows for feature in row]
        dtype = expected["dtype"].replace("string", "object")
        values = np.array([value for step in steps for value in step], dtype)
        found = column_facts(values, list(map(len, rows)), list(map(len, steps)))
        assert found | {"steps": len(steps)} == expected


def value_facts(value):
    match value.value_case:
        case "histo":
            names = ("min", "max", "num", "sum", "sum_squares")
            facts = {name: getattr(value.histo, name) for name in names}
            return facts | {"buckets": len(value.histo.bucket)}
        case "image":
            digest = hashlib.sha256(value.image.encoded_image_string).hexdigest()
            return {"height": value.image.height, "width": value.image.width, "sha256": digest}
        case "audio":
            digest = hashlib.sha256(value.audio.encoded_audio_string).hexdigest()
            return {"length_frames": value.audio.length_frames, "sha256": digest}
        case "tensor":
            array = value.tensor.to_numpy()
            if array.shape == () and array.dtype.kind == "f":
                return array.item()
            dtype = array.dtype.name.replace("object", "string")
            return {"dtype": dtype, "shape": list(array.shape), "sha256": sha256(array)}
    return value.simple_value


@files_with("what")
def test_events(path, facts):
    events = list(read_events(path))
    assert Counter(event.what_case for event in events) == facts["what"]
    points = defaultdict(list)
    for event in events:
        for value in event.summary.value if event.summary else ():
            points[value.tag].append((event, value))
        if event.graph_def:
            assert len(GraphDef.parse(event.graph_def).node) == facts["graph"]["nodes"]

    def point(event, value):
        return {"step": event.step, "wall_time": event.wall_time, "value": value_facts(value)}

    assert facts["tags"] == {
        tag: {
            "field": pairs[0][1].value_case,
            "plugin": pairs[0][1].metadata.plugin_data.plugin_name,
            "count": len(pairs),
            "first": point(*pairs[0]),
            "last": point(*pairs[-1]),
        }
        for tag, pairs in points.items()
    }


def series_facts(table, point):
    facts = {}
    for tag in set(table["tag"]):
        rows = np.flatnonzero(table["tag"] == tag)
        facts[tag] = {"count": len(rows), "first": point(rows[0]), "last": point(rows[-1])}
    return facts


@files_with("tags")
def test_scalars(path, facts):
    table = read_scalars(path)
    names = ("step", "wall_time", "value")
    assert series_facts(table, lambda row: {name: table[name][row] for name in names}) == {
        tag: {key: answers[key] for key in ("count", "first", "last")}
        for tag, answers in facts["tags"].items()
        if answers["field"] == "simple_value" or answers["plugin"] == "scalars"
    }
    if "values_sha256" in facts:
        assert sha256(table["value"].astype(np.float32)) == facts["values_sha256"]


@files_with("scalars")
def test_scalars_in_the_wild(path, facts):
    table = read_scalars(path.parent)
    found = series_facts(table, lambda row: [table["step"][row], table["value"][row]])
    assert found == facts["scalars"]


def test_a_real_restart():
    folder = CORPUS / "events" / "restarted"
    assert read_scalars(folder)["step"].tolist() == [*range(95), *range(69, 184)]
    assert read_scalars(folder, drop_superseded=True)["step"].tolist() == list(range(184))
