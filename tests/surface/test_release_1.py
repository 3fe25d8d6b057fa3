"""What release 0.1.0 pickled, and a package that its `tfmsgs generate` wrote, still work."""

import asyncio
import pickle
from datetime import timedelta

import numpy as np
import pytest
from grpclib.testing import ChannelFor

import tfmsgs
from tests.data.surface.release1.parcels import Parcel, PostBase, PostStub
from tests.surface import pickled
from tfmsgs import io, serving
from tfmsgs import tensorflow as tf

STORED = pickled.read("0.1.0")


def opened(name):
    return pickle.loads(STORED[name])


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pickled.write_model()


@pytest.mark.parametrize("name", [name for name in STORED if name.startswith("tfmsgs.")])
def test_a_pickled_class_or_function_is_today_s(name):
    assert opened(name) is pickled.names()[name]


def test_pickled_columns_keep_their_values():
    assert opened("Ragged").tolist() == [[1], [2, 3]]
    batch = opened("Batch")
    assert (type(batch), batch.num_rows, batch["ids"].tolist()) == (io.Batch, 2, [[1], [2, 3]])


def test_a_pickled_feature_still_reads_records(tmp_path):
    with io.RecordWriter(tmp_path / "a.tfrecord") as writer:
        writer.write(tf.Example.from_features({"x": [1, 2]}))
        writer.write(tf.Example())
    [batch] = io.read_examples(tmp_path / "a.tfrecord", {"x": opened("Dense")})
    assert (batch["x"].dtype, batch["x"].tolist()) == (np.int32, [[1, 2], [5, 5]])


@pytest.mark.usefixtures("model")
def test_a_pickled_checkpoint_and_model_still_read_their_files():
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
def test_a_pickled_error_says_the_same(name, text):
    assert (type(opened(name)).__name__, str(opened(name))) == (name, text)


def test_pickled_serving_values_keep_their_fields():
    assert opened("Tls") == serving.Tls(ca="ca.pem", server_name="models")
    signatures = {"f": tf.SignatureDef(method_name="predict")}
    assert opened("ModelMetadata") == serving.ModelMetadata(3, signatures)


@pytest.mark.parametrize("name", ["Client", "Client on grpcio"])
def test_a_pickled_client_opens_and_closes(name):
    client = opened(name)
    assert type(client) is serving.Client
    asyncio.run(client.close())


def test_a_generated_package_reads_and_writes_as_it_did():
    parcel = Parcel(sizes=[-1], speed=Parcel.Speed.FAST, street="a", wait=timedelta(seconds=1))
    assert bytes(parcel).hex() == "12010120022a01613a020801"
    assert parcel.to_json() == '{"sizes": [-1], "speed": "FAST", "street": "a", "wait": "1s"}'
    assert Parcel.from_text(parcel.to_text()) == pickle.loads(pickle.dumps(parcel)) == parcel
    assert (parcel.label, parcel.route, parcel.route_case) == ("none", "a", "street")
    assert tfmsgs.find("parcels.Parcel") is Parcel


def test_a_generated_package_keeps_groups_and_extensions_as_unknown_fields():
    data = bytes.fromhex("43080544a00607")
    assert Parcel.parse(data).unknown_fields == bytes(Parcel.parse(data)) == data


def test_a_generated_service_still_answers():
    class Post(PostBase):
        async def send(self, request):
            return Parcel(label=request.label * 2)

    async def send():
        async with ChannelFor([Post()]) as channel:
            return await PostStub(channel).send(Parcel(label="a"))

    assert asyncio.run(send()).label == "aa"


@pytest.mark.parametrize(
    "name", sorted(pickled.names().keys() - {"tfmsgs.serving.Code", "tfmsgs.Casing"})
)
def test_a_new_pickle_names_the_public_module(name):
    module, _, attribute = name.rpartition(".")
    assert pickle.dumps(pickled.names()[name], 0).startswith(f"c{module}\n{attribute}\n".encode())
