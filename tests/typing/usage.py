"""Ordinary use, which both checkers must accept. `assert_type` keeps `Any` from passing."""

import asyncio
import copy
import dataclasses
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, assert_never, assert_type

import numpy as np
from google.protobuf import duration_pb2

import tfmsgs
from tfmsgs import io, serving, xla
from tfmsgs.google.protobuf import Any, Duration, Timestamp
from tfmsgs.tensorflow import (
    AttrValue,
    AutotuneResult,
    AutotuneResultFailureResult,
    CondContextDef,
    ConfigProto,
    DataType,
    Event,
    Example,
    Feature,
    FingerprintDef,
    GPUOptions,
    GraphDef,
    GraphTransferGraphInputNodeInfo,
    Int64List,
    MetaGraphDef,
    NodeDef,
    SavedModel,
    TensorProto,
)
from tfmsgs.tensorflow.profiler import XStat
from tfmsgs.tensorflow.serving import PredictionServiceStub, PredictRequest, PredictResponse


def messages(folder: Path) -> None:
    config = ConfigProto(allow_soft_placement=True, device_count={"GPU": 0})
    config.gpu_options.allow_growth = True
    assert_type(config.gpu_options, GPUOptions)
    config.gpu_options = None
    config.gpu_options.allow_growth = True
    del config.gpu_options
    dataclasses.replace(ConfigProto(gpu_options=None), gpu_options=GPUOptions())
    match config:
        case ConfigProto(gpu_options=GPUOptions(allow_growth=growth)):
            assert_type(growth, bool)
    assert_type(config.device_count, dict[str, int])
    assert_type(ConfigProto.parse(bytes(config)), ConfigProto)
    assert_type(ConfigProto().parse(memoryview(b"")).merge(config), ConfigProto)
    assert_type(ConfigProto.from_json(config.to_json(indent=2)), ConfigProto)
    assert_type(ConfigProto.from_dict(config.to_dict(tfmsgs.Casing.SNAKE)), ConfigProto)
    assert_type(ConfigProto.from_text(config.to_text()), ConfigProto)
    assert_type(tfmsgs.replace(config, log_device_placement=True), ConfigProto)
    assert_type(dataclasses.replace(copy.deepcopy(config), device_count={}), ConfigProto)
    assert_type(config.has_field("gpu_options"), bool)
    assert_type(tfmsgs.describe(ConfigProto).fields[0].number, int)
    assert_type(FingerprintDef(graph_def_hash=1).graph_def_hash, int)

    tfmsgs.save(config, folder / "config.pbtxt")
    try:
        assert_type(tfmsgs.load(folder / "config.pbtxt", ConfigProto), ConfigProto)
    except tfmsgs.DecodeError as error:
        raise SystemExit(str(error)) from None


def oneofs() -> None:
    failure = AutotuneResultFailureResult(reference_conv=AutotuneResult.ConvKey(algorithm=1))
    assert_type(failure, AutotuneResult.FailureResult)
    match failure.key:
        case AutotuneResult.ConvKey(algorithm=algorithm):
            assert_type(algorithm, int)
        case _:
            pass
    if failure.reference_gemm is not None:
        assert_type(failure.reference_gemm.algorithm, int)
    failure.reference_conv = None
    failure.key = AutotuneResult.GemmKey()
    failure.key = None
    AttrValue().value = 1.5
    keyed = AutotuneResult.FailureResult(key=AutotuneResult.GemmKey())
    assert_type(AutotuneResult(failure=keyed).failure, AutotuneResult.FailureResult | None)
    dataclasses.replace(keyed, key=None)
    assert_type(XStat(value=1.5).value, float | int | str | bytes | None)

    feature = Feature(int64_list=Int64List(value=[1]))
    assert_type(feature.kind_case, Literal["bytes_list", "float_list", "int64_list"] | None)
    match case := feature.kind_case:
        case "bytes_list" | "float_list" | "int64_list" | None:
            pass
        case _:
            assert_never(case)


def enums_and_times() -> None:
    result = AutotuneResult(run_time=timedelta(milliseconds=2))
    assert_type(result.run_time, tfmsgs.NanoTimedelta | None)
    if result.run_time is not None:
        assert_type(result.run_time.total_nanoseconds(), int)
    result.run_time = timedelta(seconds=1)
    result.run_time = Duration.from_timedelta(timedelta(seconds=1))
    assert_type(Duration(seconds=1).to_timedelta(), tfmsgs.NanoTimedelta)
    assert_type(Timestamp.from_datetime(datetime.now(UTC)).to_datetime(), tfmsgs.NanoDatetime)
    dataclasses.replace(result, run_time=timedelta(0)).run_time = None
    assert_type(NodeDef().attr, dict[str, AttrValue])
    assert_type(TensorProto(dtype=DataType.DT_FLOAT).dtype.or_default(), DataType)
    assert_type(DataType.from_string("DT_HALF"), DataType)
    assert_type(DataType.from_numpy(np.float32), DataType)
    assert_type(xla.PrimitiveType.from_numpy(DataType.DT_HALF.to_numpy()), xla.PrimitiveType)
    assert_type(tfmsgs.describe(DataType).closed, bool)


def methods() -> None:
    array = np.zeros((2, 3), np.float32)
    assert_type(TensorProto.from_numpy(array), TensorProto).to_numpy().sum()
    assert_type(Example.from_features({"label": 3}), Example).to_features()["label"]
    assert_type(xla.AutotuningLog().best(), AutotuneResult | None)
    assert_type(MetaGraphDef().cond_contexts(), list[CondContextDef])
    assert_type(GraphDef().op_counts().most_common(3), list[tuple[str, int]])
    assert_type(Any.pack(NodeDef()).unpack(NodeDef), NodeDef)
    for context in CondContextDef().walk():
        assert_type(context.context_name, str)
    GraphTransferGraphInputNodeInfo.from_numpy("x", array).check(array)
    xla.PaddingConfig.from_triples([(1, -1, 0), (0, 0, 1)]).apply(array, 0)


def applications() -> None:
    theirs = Duration(seconds=1).to_pb2(duration_pb2.Duration)
    assert_type(theirs, duration_pb2.Duration)
    assert_type(Duration.from_pb2(theirs), Duration)
    assert_type(tfmsgs.diff(NodeDef(), NodeDef(name="a"))[0].path, str)
    tfmsgs.json_schema(NodeDef)["properties"].keys()
    assert_type(xla.LiteralProto.from_numpy([1]), xla.LiteralProto).to_numpy().sum()


async def streams(reader: asyncio.StreamReader) -> None:
    async for event in io.read_delimited_async(reader, Event):
        assert_type(event, Event)
    assert_type(await anext(io.read_delimited_async(reader)), bytes)


def files(folder: Path) -> None:
    path = folder / "train.tfrecord"
    with io.RecordWriter(path) as records:
        records.write(Example.from_features({"label": 3}))
    assert_type(io.read_records(path), Iterator[bytes])
    assert_type(io.read_records([path], Example), Iterator[Example])
    for batch in io.read_examples(path, {"label": io.Dense(np.int64)}, batch_size=8):
        assert_type(batch.num_rows, int)

    with io.EventWriter(folder / "run") as events:
        events.scalar("loss", 0.5, step=1)
    assert_type(io.read_events(events.path), Iterator[Event])
    io.read_scalars(folder)["value"].mean()

    prefix = io.write_checkpoint(folder / "ckpt", {"w": np.ones(3)})
    io.Checkpoint(prefix)["w"].sum()


async def clients(model: Path, stub: PredictionServiceStub) -> None:
    assert_type(io.SavedModelDir(model).message, SavedModel)
    assert_type(await stub.predict(PredictRequest(), timeout=1), PredictResponse)
    async with serving.Client("localhost:8500", timeout=5) as client:
        try:
            (await client.predict("model", {"x": np.ones(3)}, version=2))["y"].argmax()
        except serving.ServingError as error:
            assert_type(error.code, serving.Code)
    with serving.BlockingClient("localhost:8500") as blocking:
        assert_type(blocking.metadata("model"), serving.ModelMetadata)
