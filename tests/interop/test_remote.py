"""Remote files through s3fs, against a moto server on loopback."""

import json
import os
import subprocess
import sys
import threading
import uuid

import fsspec
import numpy as np
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

import tfmsgs
from tests.io.framing import frame
from tests.lasting_faults import WRITERS, Outage, check_every_step
from tfmsgs import io, serving
from tfmsgs.tensorflow import Example, SavedModel, VersionDef
from tfmsgs.tensorflow.serving import PredictionLog


class Store:
    """An S3 server that notes each request, and can refuse to store some keys."""

    def __init__(self):
        self.requests = []
        self.refused = self.cut = None
        self.outage = Outage()
        self._moto = DomainDispatcherApplication(create_backend_app)

    def __call__(self, request, respond):
        self.requests.append((request["REQUEST_METHOD"], request["PATH_INFO"]))
        method, path = self.requests[-1]
        is_refused = method == "PUT" and self.refused and path.endswith(self.refused)
        if method == "GET" and self.cut and path.endswith(self.cut):
            return [b"".join(self._moto(request, respond))[:5]]
        if is_refused or (method not in ("GET", "HEAD") and self.outage.refuses()):
            respond("403 Forbidden", [("Content-Type", "application/xml")])
            return [b"<Error><Code>AccessDenied</Code><Message>No</Message></Error>"]
        return self._moto(request, respond)


@pytest.fixture(scope="module")
def store():
    store = Store()
    server = make_server("127.0.0.1", 0, store, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "made-up",
            "AWS_SECRET_ACCESS_KEY": "made-up",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        yield store
        fsspec.get_filesystem_class("s3").clear_instance_cache()
    server.shutdown()


@pytest.fixture
def s3(store):
    """Another writer's connection, which shares no listing with the product's."""
    store.refused = store.cut = None
    return fsspec.filesystem("s3", skip_instance_cache=True, use_listings_cache=False)


@pytest.fixture
def bucket(s3):
    s3.mkdir(url := f"s3://b{uuid.uuid4().hex}")
    return url


def command(*arguments):
    line = [sys.executable, "-m", "tfmsgs", *arguments]
    return subprocess.run(line, capture_output=True, text=True)


def example(value):
    return bytes(Example.from_features({"x": value}))


@pytest.fixture
def spark_output(s3, bucket):
    files = {"_SUCCESS": b"", "._SUCCESS.crc": b"crc\0", ".part-r-00001.crc": b"crc\0"}
    files |= {"part-r-00000": b"", "part-r-00001": frame(example(1), example(2))}
    s3.pipe({f"{bucket}/out/{name}": data for name, data in files.items()})
    s3.call_s3("put_object", Bucket=bucket.removeprefix("s3://"), Key="out/")  # a console's folder
    return bucket


@pytest.mark.parametrize("name", ["out", "out/", "out/*", "out/part-*", "o*"])
def test_a_folder_gives_its_records(spark_output, name):
    assert list(io.read_records(f"{spark_output}/{name}")) == [example(1), example(2)]


def test_the_command_finds_them_too(spark_output):
    assert json.loads(command("show", "--json", f"{spark_output}/out").stdout)["records"] == 2
    assert command("verify", f"{spark_output}/out").returncode == 0


@pytest.mark.parametrize("read", [io.read_records, io.read_examples, io.read_scalars])
def test_nothing_to_read_is_an_error(s3, bucket, read):
    s3.pipe(f"{bucket}/out/_SUCCESS", b"")
    for name in ("out", "absent"):
        with pytest.raises(FileNotFoundError, match=name):
            read(f"{bucket}/{name}")


def test_a_log_that_grew_is_read_whole(s3, bucket, tmp_path):
    with io.EventWriter(tmp_path) as writer:
        for step in range(2):
            writer.scalar("loss", 1, step)
            writer.flush()
            s3.put_file(writer.path, f"{bucket}/logs/events.out.tfevents.1.host")
            assert io.read_scalars(f"{bucket}/logs")["step"].tolist() == list(range(step + 1))


def test_a_checkpoint_is_found_once_it_exists(s3, bucket, tmp_path):
    s3.pipe(f"{bucket}/run/notes", b"")
    with pytest.raises(FileNotFoundError):
        io.Checkpoint(f"{bucket}/run/c")
    io.write_checkpoint(tmp_path / "c", {"w": np.arange(2)})
    s3.pipe({f"{bucket}/run/{path.name}": path.read_bytes() for path in tmp_path.iterdir()})
    assert io.Checkpoint(f"{bucket}/run/c")["w"].tolist() == [0, 1]


def test_a_small_variable_takes_at_most_one_request(store, bucket):
    values = {f"v{number}": np.float32([number]) for number in range(100)}
    checkpoint = io.Checkpoint(io.write_checkpoint(f"{bucket}/c", values))
    store.requests.clear()
    assert dict(checkpoint) == values
    assert len(store.requests) <= 100


def test_an_older_checkpoint_survives_a_refused_upload(store, s3, bucket):
    io.write_checkpoint(f"{bucket}/c", {"w": np.int32([1])})
    store.refused = ".index"
    with pytest.raises(PermissionError):
        io.write_checkpoint(f"{bucket}/c", {"w": np.int32([2, 3])})
    assert io.Checkpoint(f"{bucket}/c")["w"].tolist() == [1]
    assert len(s3.find(bucket)) == 2


@pytest.mark.parametrize("writer", WRITERS)
def test_an_outage_leaves_the_old_files_or_names_their_backups(store, bucket, writer):
    check_every_step(WRITERS[writer], bucket, store.outage)


def test_shards_come_back_if_one_is_refused_for_good(store, s3, bucket):
    io.write_examples(f"{bucket}/t", {"x": [1] * 4}, shards=4)
    store.refused = "t-00002-of-00004"
    with pytest.raises(PermissionError, match=store.refused):
        io.write_examples(f"{bucket}/t", {"x": [2] * 4}, shards=4)
    assert list(io.read_records(f"{bucket}/t@4")) == [example(1)] * 4
    assert len(s3.find(bucket)) == 4


def test_verify_names_a_file_whose_download_breaks_and_checks_the_others(store, bucket):
    io.write_examples(f"{bucket}/e/t", {"x": [1] * 3}, shards=3)
    store.cut = "t-00001-of-00003"
    result = command("verify", f"{bucket}/e")
    assert (result.returncode, result.stdout.count("ok ")) == (2, 2)
    assert f"{store.cut}: " in result.stderr


def test_a_writer_s_records_show_only_once_it_is_closed(s3, bucket):
    with io.RecordWriter(url := f"{bucket}/a.tfrecord") as writer:
        writer.write(b"a")
        writer.flush()
        assert not s3.exists(url)
    assert s3.cat(url) == frame(b"a")


def test_messages_and_warm_up_files_are_written_there(s3, bucket):
    tfmsgs.save(VersionDef(producer=1), f"{bucket}/v.pb")
    assert (
        command("convert", f"{bucket}/v.pb", f"{bucket}/v.json", "--type=VersionDef").stderr == ""
    )
    assert json.loads(s3.cat(f"{bucket}/v.json")) == {"producer": 1}
    model = SavedModel.from_text(
        'meta_graphs { signature_def { key: "serving_default" value {'
        ' inputs { key: "x" value { name: "x:0" dtype: DT_FLOAT'
        " tensor_shape { unknown_rank: true } } } } } }"
    )
    tfmsgs.save(model, f"{bucket}/1/saved_model.pb")
    written = serving.write_warmup(f"{bucket}/1", [{"x": np.float32([1])}])
    [log] = io.read_records(written, PredictionLog)
    assert log.predict_log.request.inputs["x"].to_numpy().tolist() == [1]


def test_a_data_set_is_written_in_shards_and_indexed(bucket):
    io.write_examples(f"{bucket}/train", {"x": np.arange(10)}, shards=2)
    data = io.RecordDataset(f"{bucket}/train@2", Example)
    assert sorted(data[n].features.feature["x"].int64_list.value[0] for n in range(10)) == [
        *range(10)
    ]
