"""Client CPU time of one 224 x 224 x 3 float request, from array to array.

The server runs in another process, so the figures hold the client's threads alone.
"""

import asyncio
import collections
import contextlib
import cProfile
import gc
import json
import pstats
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import grpc
import numpy as np
import requests
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from tests.benchmarks.timing import best_cpu_times, print_table
from tests.interop import serving_server
from tfmsgs.serving import BlockingClient, Client

CALLS = 128
IN_FLIGHT = (1, 32)
CROWDS = (400, 4000)
IMAGE = np.random.default_rng(0).random((1, 224, 224, 3), np.float32)
SCORES = IMAGE.reshape(1, -1)[:, :1000]  # what the model answers


def request():
    request = predict_pb2.PredictRequest()
    request.model_spec.name, request.model_spec.signature_name = "model", "image"
    request.inputs["image"].CopyFrom(tf.make_tensor_proto(IMAGE))
    return request


def scores(response):
    return tf.make_ndarray(response.outputs["scores"])


class OfficialAsyncClient:
    def __init__(self, address):
        self.channel = grpc.aio.insecure_channel(address)
        self.stub = prediction_service_pb2_grpc.PredictionServiceStub(self.channel)

    @classmethod
    async def connect(cls, address):
        return cls(address)

    async def predict(self, *_, signature):
        return {"scores": scores(await self.stub.Predict(request(), timeout=30))}


def official(stub, in_flight):
    if in_flight == 1:
        return [scores(stub.Predict(request(), 30)) for _ in range(CALLS)]
    results, pending = [], collections.deque()
    for _ in range(CALLS):
        if len(pending) == in_flight:
            results.append(scores(pending.popleft().result()))
        pending.append(stub.Predict.future(request(), 30))
    return results + [scores(call.result()) for call in pending]


def asynchronous(runner, client, in_flight):
    async def one_by_one():
        predict = partial(client.predict, "model", {"image": IMAGE}, signature="image")
        return [(await predict())["scores"] for _ in range(CALLS // in_flight)]

    async def together():
        shares = await asyncio.gather(*(one_by_one() for _ in range(in_flight)))
        return [scores for share in shares for scores in share]

    return runner.get_loop().run_until_complete(together())


def blocking(client, in_flight):
    def one_by_one(count):
        predict = partial(client.predict, "model", {"image": IMAGE}, signature="image")
        return [predict()["scores"] for _ in range(count)]

    with ThreadPoolExecutor(in_flight) as pool:
        shares = pool.map(one_by_one, [CALLS // in_flight] * in_flight)
        return [scores for share in shares for scores in share]


def print_comparison(clients):
    jobs = [partial(client, in_flight) for client in clients.values() for in_flight in IN_FLIGHT]
    for job in jobs:
        np.testing.assert_array_equal(job(), [SCORES] * CALLS)
    times = np.reshape(best_cpu_times(*jobs, rounds=9), (len(clients), len(IN_FLIGHT)))
    cells = [
        [
            f"{t / CALLS * 1e6:.0f} µs ({t / peer:.2f}x)"
            for t, peer in zip(row, times[0], strict=True)
        ]
        for row in times
    ]
    header = ["CPU time per call", *(f"{count} in flight" for count in IN_FLIGHT)]
    print_table(header, [[name, *row] for name, row in zip(clients, cells, strict=True)])


def print_rest(address):
    """Print REST beside what people write, on unlike pictures and on a request of two numbers."""
    inputs = {
        "224 x 224 x 3, from 0 to 1": ("image", "image", "scores", IMAGE),
        "the same, whole numbers to 255": ("image", "image", "scores", np.floor(IMAGE * 256)),
        "the same, a tenth NaN": ("image", "image", "scores", np.where(IMAGE < 0.1, np.nan, IMAGE)),
        "the same, all below 1e-20": ("image", "image", "scores", IMAGE * np.float32(1e-20)),
        "1 x 2": ("serving_default", "x", "y", np.float32([[1, 2]])),
    }

    def by_hand(signature, name, output, x):
        body = json.dumps({"signature_name": signature, "inputs": {name: x.tolist()}})
        outputs = session.post(f"{address}/v1/models/model:predict", body, timeout=30).json()
        outputs = outputs["outputs"]
        return np.float32(outputs[output] if isinstance(outputs, dict) else outputs)

    def ours(signature, name, output, x):
        return client.predict("model", {name: x}, signature=signature)[output]

    def repeated(call, case, count):
        return [call(*case) for _ in range(count)]

    rows = []
    with requests.Session() as session, BlockingClient(address) as client:
        session.trust_env = False
        for label, case in inputs.items():
            np.testing.assert_array_equal(ours(*case), by_hand(*case), strict=True)
            count = 4 if case[-1].size > 2 else 100
            jobs = [partial(repeated, call, case, count) for call in (by_hand, ours)]
            peer, spent = np.divide(best_cpu_times(*jobs, rounds=3), count / 1e3)
            rows.append([label, f"{peer:.1f} ms", f"{spent:.1f} ms ({spent / peer:.2f}x)"])
    print_table(["CPU time per REST call", "requests and json.dumps", "BlockingClient"], rows)


def print_crowds(runner, address):
    """Print the cost of a small call when many start at once, which should not grow."""

    async def crowd(client, count):
        await asyncio.gather(*(client.status("model", timeout=600) for _ in range(count)))

    gc.freeze()  # or the larger crowd alone would pay for searching TensorFlow's objects
    rows = []
    for transport in ("grpcio", "grpclib"):
        client = Client(address, transport=transport)
        jobs = [lambda n=n, client=client: runner.run(crowd(client, n)) for n in CROWDS]
        times = np.divide(best_cpu_times(*jobs, rounds=2), CROWDS)
        rows.append([f"Client on {transport}", *(f"{t * 1e6:.0f} µs" for t in times)])
        runner.run(client.close())
    print_table(["CPU time per status call", *(f"{n:,} in one `gather`" for n in CROWDS)], rows)


def print_profile(job):
    """Print each library's share of the time. A built-in function counts towards its caller."""
    parts = {
        "HTTP/2 in Python (h2, hpack, hyperframe)": ("h2", "hpack", "hyperframe", "logging"),
        "grpclib": ("grpclib",),
        "asyncio and system calls": ("asyncio", "selectors.py"),
        "tfmsgs and numpy": ("tfmsgs", "betterproto", "numpy"),
    }
    owners = {package: part for part, packages in parts.items() for package in packages}
    profile, spent = cProfile.Profile(time.process_time), collections.Counter()
    profile.runcall(job)
    for (file, *_), (*_, callers) in pstats.Stats(profile).stats.items():
        for (caller, *_), (_, _, seconds, _) in callers.items():
            steps = reversed(Path(caller if file == "~" else file).parts)
            spent[next((owners[step] for step in steps if step in owners), "other")] += seconds
    rows = [[part, f"{seconds / spent.total():.0%}"] for part, seconds in spent.most_common()]
    print_table(["Client on grpclib, 1 in flight", "Share under cProfile"], rows)


def main():
    with contextlib.ExitStack() as stack:
        base_path = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        serving_server.export(base_path, version=1)
        address, rest_address = stack.enter_context(serving_server.in_another_process(base_path))
        runner = stack.enter_context(asyncio.Runner())
        channel = stack.enter_context(grpc.insecure_channel(address))
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        clients = {"tensorflow-serving-api": partial(official, stub)}
        peer = runner.run(OfficialAsyncClient.connect(address))
        stack.callback(runner.run, peer.channel.close())
        clients["tensorflow-serving-api on grpc.aio"] = partial(asynchronous, runner, peer)
        for transport in ("grpcio", "grpclib"):
            client = Client(address, transport=transport)
            stack.callback(runner.run, client.close())
            clients[f"Client on {transport}"] = partial(asynchronous, runner, client)
            twin = stack.enter_context(BlockingClient(address, transport=transport))
            clients[f"BlockingClient on {transport}"] = partial(blocking, twin)
        print_comparison(clients)
        print_rest(rest_address)
        print_crowds(runner, address)
        print_profile(partial(clients["Client on grpclib"], 1))


if __name__ == "__main__":
    main()
