"""A stand-in for tensorflow_model_server, made of Google's parts alone: grpcio, the stubs of
tensorflow-serving-api, and real SavedModels run in TensorFlow sessions. `rest_port` adds REST.

Status codes and defaults are those of TF Serving's source. Each class names the files it follows.
"""

import asyncio
import contextlib
import functools
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from google.protobuf import descriptor_pool
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_management_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
    regression_pb2,
)
from tensorflow_serving.config import model_server_config_pb2

from tests.serving.rest_server import RestServer
from tests.shared import ROOT

Code = grpc.StatusCode
CODES = {code.value[0]: code for code in Code}
TYPED_FIELDS = {tf.float32: "float_val", tf.int64: "int64_val", tf.bool: "bool_val"}


class Model(tf.Module):
    """One signature for each kind of call. `scale` tells the versions apart."""

    def __init__(self, scale):
        self.scale = tf.Variable(float(scale))

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.float32, "x")])
    def serving_default(self, x):
        return {"y": x * self.scale, "largest": tf.argmax(x, axis=1)}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")])
    def lengths(self, text):
        return {"text": text, "length": tf.strings.length(text), "empty": text == ""}

    @tf.function(input_signature=[tf.TensorSpec([None, 224, 224, 3], tf.float32, "image")])
    def image(self, image):
        return {"scores": tf.reshape(image, [-1, 224 * 224 * 3])[:, :1000] * self.scale}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "inputs")])
    def regress(self, inputs):
        features = tf.io.parse_example(inputs, {"x": tf.io.FixedLenFeature([], tf.float32)})
        return {"outputs": features["x"] * self.scale}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "inputs")])
    def classify(self, inputs):
        high = tf.sigmoid(self.regress(inputs)["outputs"])
        classes = tf.tile([["low", "high"]], [tf.size(high), 1])
        return {"classes": classes, "scores": tf.stack([1 - high, high], axis=1)}


def export(base_path, version):
    model = Model(scale=version)
    names = ["serving_default", "lengths", "image", "regress", "classify"]
    signatures = {name: getattr(model, name) for name in names}
    tf.saved_model.save(model, str(base_path / str(version)), signatures)


class Servable:
    """One version of a model (predict_util.cc, classifier.cc, regressor.cc)."""

    def __init__(self, folder):
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        with self.session.graph.as_default():
            meta_graph = tf.compat.v1.saved_model.load(self.session, ["serve"], str(folder))
        self.version, self.signatures = int(folder.name), meta_graph.signature_def

    def signature(self, spec, context, code_if_missing):
        name = spec.signature_name or "serving_default"
        if name not in self.signatures:
            context.abort(code_if_missing, f"no signature {name}")
        return self.signatures[name]

    def run(self, signature, inputs, outputs, context):
        feeds = {signature.inputs[name].name: value for name, value in inputs.items()}
        fetches = {name: signature.outputs[name].name for name in outputs}
        try:
            return self.session.run(fetches, feeds)
        except tf.errors.OpError as error:
            context.abort(CODES[error.error_code], error.message[:1024])

    def predict(self, request, context):
        signature = self.signature(request.model_spec, context, Code.FAILED_PRECONDITION)
        if set(request.inputs) != set(signature.inputs):
            context.abort(Code.INVALID_ARGUMENT, f"the inputs are {sorted(signature.inputs)}")
        for name, tensor in request.inputs.items():
            # The C++ session refuses another dtype, where Python's would cast it.
            if tensor.dtype != signature.inputs[name].dtype:
                context.abort(Code.INVALID_ARGUMENT, f"wrong dtype for {name}")
        if not set(request.output_filter) <= set(signature.outputs):
            context.abort(Code.INVALID_ARGUMENT, f"the outputs are {sorted(signature.outputs)}")
        inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
        return self.run(signature, inputs, request.output_filter or signature.outputs, context)

    def run_examples(self, request, context):
        signature = self.signature(request.model_spec, context, Code.INVALID_ARGUMENT)
        shared = request.input.example_list_with_context
        examples = request.input.example_list.examples or shared.examples
        records = [shared.context.SerializeToString() + e.SerializeToString() for e in examples]
        if not records:
            context.abort(Code.INVALID_ARGUMENT, "no examples")
        inputs = {"inputs": np.array(records, object)}
        return self.run(signature, inputs, signature.outputs, context)


def as_proto_field(array):
    """TF Serving answers in the typed fields of a tensor, not in tensor_content."""
    tensor = tf.make_tensor_proto(array)
    if tensor.tensor_content and (field := TYPED_FIELDS.get(tf.as_dtype(array.dtype))):
        tensor.ClearField("tensor_content")
        getattr(tensor, field).extend(array.ravel().tolist())
    return tensor


class Server(
    prediction_service_pb2_grpc.PredictionServiceServicer,
    model_service_pb2_grpc.ModelServiceServicer,
):
    """Both services (server_core.cc, model_service_impl.cc, get_model_*_impl.cc)."""

    def __init__(self, config):
        self.load = functools.cache(Servable)
        self.configure(config)

    def configure(self, config):
        self.labels = {model.name: model.version_labels for model in config.config}
        self.models = {
            model.name: {
                int(path.name): self.load(path) for path in Path(model.base_path).iterdir()
            }
            for model in config.config
        }

    def find(self, spec, context):
        versions = self.models.get(spec.name, {})
        version = spec.version.value if spec.HasField("version") else max(versions, default=None)
        if spec.HasField("version_label"):
            version = self.labels.get(spec.name, {}).get(spec.version_label)
            if version is None:
                context.abort(Code.INVALID_ARGUMENT, f"no label {spec.version_label}")
        if version not in versions:
            context.abort(Code.NOT_FOUND, f"no servable {spec.name}")
        return versions[version]

    def Predict(self, request, context):
        outputs = self.find(request.model_spec, context).predict(request, context)
        tensors = {name: as_proto_field(array) for name, array in outputs.items()}
        return predict_pb2.PredictResponse(outputs=tensors)

    def Classify(self, request, context):
        outputs = self.find(request.model_spec, context).run_examples(request, context)
        response = classification_pb2.ClassificationResponse()
        for labels, scores in zip(outputs["classes"], outputs["scores"], strict=True):
            classes = response.result.classifications.add().classes
            for label, score in zip(labels, scores, strict=True):
                classes.add(label=label, score=score)
        return response

    def Regress(self, request, context):
        outputs = self.find(request.model_spec, context).run_examples(request, context)
        regressions = [{"value": value} for value in outputs["outputs"]]
        return regression_pb2.RegressionResponse(result={"regressions": regressions})

    def GetModelMetadata(self, request, context):
        if set(request.metadata_field) != {"signature_def"}:
            context.abort(Code.INVALID_ARGUMENT, "only signature_def can be asked for")
        servable = self.find(request.model_spec, context)
        response = get_model_metadata_pb2.GetModelMetadataResponse()
        response.model_spec.version.value = servable.version
        packed = response.metadata["signature_def"]
        packed.Pack(get_model_metadata_pb2.SignatureDefMap(signature_def=servable.signatures))
        return response

    def GetModelStatus(self, request, context):
        spec = request.model_spec  # a label in it is ignored
        versions = sorted(self.models.get(spec.name, {}), reverse=True)
        if spec.HasField("version"):
            versions = [version for version in versions if version == spec.version.value]
        if not versions:
            context.abort(Code.NOT_FOUND, f"no versions of {spec.name}")
        statuses = [{"version": version, "state": "AVAILABLE"} for version in versions]
        return get_model_status_pb2.GetModelStatusResponse(model_version_status=statuses)

    def HandleReloadConfigRequest(self, request, context):
        if not request.config.HasField("model_config_list"):
            context.abort(Code.INVALID_ARGUMENT, "only a model_config_list can be loaded")
        self.configure(request.config.model_config_list)
        return model_management_pb2.ReloadConfigResponse(status={})


def start(servicer, port=0, credentials=None):
    """Serve on a loopback port, with TF Serving's limit on messages. Return server and port."""
    options = [("grpc.max_receive_message_length", 2**31 - 1)]
    server = grpc.server(ThreadPoolExecutor(4), options=options)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(servicer, server)
    model_service_pb2_grpc.add_ModelServiceServicer_to_server(servicer, server)
    if credentials:
        port = server.add_secure_port(f"127.0.0.1:{port}", credentials)
    else:
        port = server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    return server, port


@contextlib.contextmanager
def rest_port(grpc_port):
    """Serve REST in front of a gRPC port, from a thread. Yield its address."""
    rest, loop = RestServer(descriptor_pool.Default()), asyncio.new_event_loop()
    sock = socket.create_server(("127.0.0.1", 0))
    loop.run_until_complete(rest.start(grpc_port, sock))
    (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
    try:
        yield f"http://127.0.0.1:{sock.getsockname()[1]}"
    finally:
        asyncio.run_coroutine_threadsafe(rest.stop(), loop).result(10)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def servicer_of(base_path, **labels):
    """Return a servicer with every version under `base_path` as the model named "model"."""
    model = {"name": "model", "base_path": str(base_path), "version_labels": labels}
    return Server(model_server_config_pb2.ModelConfigList(config=[model]))


@contextlib.contextmanager
def in_another_process(base_path):
    """Serve from a child process, which ends when its input closes. Yield both addresses."""
    command = [sys.executable, "-m", __name__, str(base_path)]
    quiet = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "2"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, env=quiet, **pipes) as child:
        yield child.stdout.readline().decode().split()


if __name__ == "__main__":
    server, port = start(servicer_of(sys.argv[1]))
    with rest_port(port) as rest_address:
        print(f"127.0.0.1:{port}", rest_address, flush=True)
        sys.stdin.read()
    server.stop(None).wait()
