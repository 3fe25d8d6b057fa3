"""What each release pickled, indexed and generated still works."""

import asyncio
import importlib
import pickle
import pickletools
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from grpclib.testing import ChannelFor

import tfmsgs
from tests.surface import pickled
from tfmsgs import io, serving
from tfmsgs import tensorflow as tf


@pytest.fixture(params=["0.1.0", "0.2.0", "today"])
def opened(request, model):
    if request.param == "today":
        return lambda name: pickle.loads(pickle.dumps(pickled.values()[name]))
    return lambda name: pickle.loads(pickled.read(request.param)[name])


@pytest.fixture(params=["release1", "release2"])
def parcels(request):
    package = {"release1": "parcels", "release2": "parcels2"}[request.param]
    return importlib.import_module(f"tests.data.surface.{request.param}.{package}")


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pickled.write_model()


def test_pickled_columns_keep_their_values(opened):
    assert opened("Ragged").tolist() == [[1], [2, 3]]
    batch = opened("Batch")
    assert (type(batch), batch.num_rows, batch["ids"].tolist()) == (io.Batch, 2, [[1], [2, 3]])


def test_a_pickled_feature_still_reads_records(opened, tmp_path):
    with io.RecordWriter(tmp_path / "a.tfrecord") as writer:
        writer.write(tf.Example.from_features({"x": [1, 2]}))
        writer.write(tf.Example())
    [batch] = io.read_examples(tmp_path / "a.tfrecord", {"x": opened("Dense")})
    assert (batch["x"].dtype, batch["x"].tolist()) == (np.int32, [[1, 2], [5, 5]])


def test_a_pickled_checkpoint_and_model_still_read_their_files(opened):
    assert opened("VariableInfo") == io.VariableInfo(tf.DataType.DT_INT32, (3,), 12)
    model = opened("SavedModelDir")
    assert model.signatures["f"].method_name == "predict"
    for checkpoint in opened("Checkpoint"), model.variables:
        assert {name: array.tolist() for name, array in checkpoint.items()} == {"w": [0, 1, 2]}
        checkpoint.verify()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("RecordError", "a.tfrecord: record 3 at byte 40 fails its checksum (skipped 7 bytes)"),
        ("DamageWarning", "cut short"),
        ("DecodeError", "2:1: NodeDef has no field 'nme'; did you mean 'name'?"),
        ("EncodeError", "NodeDef.input[0]: expected a str, got int"),
        ("UnknownTypeError", "no message or enum is named '?'"),
        ("ServingError", "NOT_FOUND: no such model"),
    ],
)
def test_a_pickled_error_says_the_same(opened, name, text):
    assert (type(opened(name)).__name__, str(opened(name))) == (name, text)


def test_pickled_serving_values_keep_their_fields(opened):
    assert opened("Tls") == serving.Tls(ca="ca.pem", server_name="models")
    signatures = {"f": tf.SignatureDef(method_name="predict")}
    assert opened("ModelMetadata") == serving.ModelMetadata(3, signatures)


@pytest.mark.parametrize(
    ("name", "transport"), [("Client", "grpclib"), ("Client on grpcio", "grpcio")]
)
def test_a_pickled_client_keeps_its_arguments(opened, name, transport):
    arguments = opened(name).__getstate__()
    assert (arguments["address"], arguments["transport"]) == ("localhost:8500", transport)
    asyncio.run(opened(name).close())


@pytest.mark.usefixtures("model")
def test_a_pickled_v1_or_empty_checkpoint_still_reads():
    today = {name: pickle.dumps(value) for name, value in pickled.values().items()}
    wanted = {name: array.tolist() for name, array in io.Checkpoint("v1.ckpt").items()}
    for stored in pickled.read("0.2.0"), today:
        old = pickle.loads(stored["Checkpoint of V1"])
        assert {name: array.tolist() for name, array in old.items()} == wanted != {}
        assert len(pickle.loads(stored["Checkpoint of nothing"])) == 0


@pytest.mark.usefixtures("model")
def test_a_new_pickle_names_no_private_module():
    for name, value in pickled.values().items():
        texts = [
            text
            for _, text, _ in pickletools.genops(pickle.dumps(value, 2))
            if isinstance(text, str)
        ]
        assert [text for text in texts if text.startswith("tfmsgs.") and "._" in text] == [], name


@pytest.mark.usefixtures("model")
def test_a_stored_index_is_used_as_it_is(monkeypatch):
    Path("a.idx").write_bytes(stored := pickled.read("0.2.0")["index"])
    monkeypatch.delattr("tfmsgs.io._records.index_builder._build")
    assert Path(pickled.write_index()).read_bytes() == stored


def test_a_generated_method_and_extension_of_release_2_still_work():
    from tests.data.surface.release2.parcels2 import Parcel, weight

    parcel = Parcel.parse(bytes.fromhex("43080544a00607"))
    assert (parcel.stamp.cents, parcel.extensions[weight], parcel.is_fast()) == (5, 7, False)


def test_a_generated_package_reads_and_writes_as_it_did(parcels):
    Parcel = parcels.Parcel
    parcel = Parcel(sizes=[-1], speed=Parcel.Speed.FAST, street="a", wait=timedelta(seconds=1))
    assert bytes(parcel).hex() == "12010120022a01613a020801"
    assert parcel.to_json() == '{"sizes": [-1], "speed": "FAST", "street": "a", "wait": "1s"}'
    assert Parcel.from_text(parcel.to_text()) == pickle.loads(pickle.dumps(parcel)) == parcel
    assert (parcel.label, parcel.route, parcel.route_case) == ("none", "a", "street")
    assert tfmsgs.find(tfmsgs.describe(Parcel).full_name) is Parcel


def test_a_generated_package_keeps_groups_and_extensions(parcels):
    Parcel = parcels.Parcel
    data = bytes.fromhex("43080544a00607")
    assert bytes(Parcel.parse(data)) == data


def test_a_generated_service_still_answers(parcels):
    Parcel = parcels.Parcel

    class Post(parcels.PostBase):
        async def send(self, request):
            return Parcel(label=request.label * 2)

    async def send():
        async with ChannelFor([Post()]) as channel:
            return await parcels.PostStub(channel).send(Parcel(label="a"))

    assert asyncio.run(send()).label == "aa"
