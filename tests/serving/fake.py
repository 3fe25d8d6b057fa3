"""A small model server on the generated bases, which tests can watch, break and restart."""

import asyncio
import socket
import threading

import numpy as np
from grpclib import GRPCError, Status, events, server

from tests.serving.rest_server import RestServer
from tfmsgs.google.protobuf import Any
from tfmsgs.tensorflow import DataType, SignatureDef, TensorInfo, serving

State = serving.ModelVersionStatus.State


def signature_of(**dtypes):
    def infos():
        return {name: TensorInfo(dtype=dtype) for name, dtype in dtypes.items()}

    return SignatureDef(inputs=infos(), outputs=infos())


class Predictions(serving.PredictionServiceBase):
    """Gives its inputs back, if they have the dtypes of the signature."""

    def __init__(self):
        self.version = 7
        self.signatures = {
            "serving_default": signature_of(x=DataType.DT_FLOAT),
            "mixed": signature_of(ids=DataType.DT_UINT8, text=DataType.DT_STRING),
        }

    async def predict(self, request):
        wanted = self.signatures[request.model_spec.signature_name].inputs
        dtypes = {name: tensor.dtype for name, tensor in request.inputs.items()}
        if dtypes != {name: info.dtype for name, info in wanted.items()}:
            raise GRPCError(Status.INVALID_ARGUMENT, "the inputs do not fit")
        names = request.output_filter or request.inputs
        return serving.PredictResponse(outputs={name: request.inputs[name] for name in names})

    async def classify(self, request):
        response = serving.ClassificationResponse()
        for x in feature_x(request):
            classes = [serving.Class(label="no", score=1 - x), serving.Class(label="yes", score=x)]
            response.result.classifications.append(serving.Classifications(classes=classes))
        return response

    async def regress(self, request):
        values = [serving.Regression(value=2 * x) for x in feature_x(request)]
        return serving.RegressionResponse(result=serving.RegressionResult(regressions=values))

    async def get_model_metadata(self, request):
        packed = Any.pack(serving.SignatureDefMap(signature_def=self.signatures))
        return serving.GetModelMetadataResponse(
            model_spec=serving.ModelSpec(version=self.version),
            metadata=dict.fromkeys(request.metadata_field, packed),
        )


def feature_x(request):
    return [each.features.feature["x"].float_list.value[0] for each in request.input.kind.examples]


class Models(serving.ModelServiceBase):
    """Gives the first list of `statuses` and moves on, until only one is left."""

    def __init__(self):
        self.statuses = [[serving.ModelVersionStatus(version=7, state=State.AVAILABLE)]]
        self.reload_status = serving.StatusProto()

    async def get_model_status(self, request):
        versions = self.statuses.pop(0) if len(self.statuses) > 1 else self.statuses[0]
        return serving.GetModelStatusResponse(model_version_status=versions)

    async def handle_reload_config_request(self, request):
        return serving.ReloadConfigResponse(status=self.reload_status)


class _Server(server.Server):
    """Keeps its connections, which grpclib leaves open when it stops."""

    def __init__(self, services):
        super().__init__(services)
        self.protocols = []

    def _protocol_factory(self):
        self.protocols.append(super()._protocol_factory())
        return self.protocols[-1]

    @property
    def transports(self):
        connections = (getattr(each, "connection", None) for each in self.protocols)
        return [each._transport for each in connections if each and not each.is_closing()]


def loopback_socket(port):
    bound = socket.socket(proto=socket.IPPROTO_TCP)
    # Windows has only the second, which there means the same.
    bound.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_REUSEPORT", socket.SO_REUSEADDR), 1)
    bound.bind(("127.0.0.1", port))
    return bound


class _Rest(RestServer):
    """Looks at the signatures itself, so that every call that the tests see is the client's."""

    def __init__(self, predictions):
        from tests.oracle import schema_pool  # runs protoc, which gRPC's tests can do without

        super().__init__(schema_pool())
        self._predictions = predictions

    async def signatures(self, spec):
        return self._predictions.signatures


class FakeServer:
    """Runs in a thread. It holds its port for life, and refuses connections while stopped.

    Each call takes the first of `script`, if there is any: a Status to fail with, or a handler.
    With `rest`, its address is that of a REST port in front of all this.
    """

    def __init__(self, rest=False):
        self.predictions, self.models = Predictions(), Models()
        self.script, self.calls, self.requests = [], [], []
        self._holders = [loopback_socket(0) for _ in range(1 + rest)]
        self.port, self.grpc_port = (self._holders[n].getsockname()[1] for n in (0, -1))
        self.address = f"{'http://' if rest else ''}127.0.0.1:{self.port}"
        self.rest = _Rest(self.predictions) if rest else None
        self._server = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    @property
    def methods(self):
        return [call.method_name.rpartition("/")[2] for call in self.calls]

    @property
    def connections(self):
        return (self.rest or self._server).transports

    def start(self, ssl=None, path=None):
        async def start():
            self._server = _Server([self.predictions, self.models])
            events.listen(self._server, events.RecvRequest, self._on_call)
            events.listen(self._server, events.RecvMessage, self._on_request)
            where = {"path": path} if path else {"sock": loopback_socket(self.grpc_port)}
            await self._server.start(ssl=None if self.rest else ssl, **where)
            if self.rest:
                await self.rest.start(self.grpc_port, loopback_socket(self.port), ssl)

        self._run(start())

    def stop(self):
        """Vanish, as a killed process does."""

        async def stop(running):
            if self.rest:
                await self.rest.stop()
            for transport in running.transports:
                transport.abort()
            running.close()
            await running.wait_closed()

        running, self._server = self._server, None
        if running:
            self._run(stop(running))

    def stop_reading(self):
        for transport in self.connections:
            self._loop.call_soon_threadsafe(transport.pause_reading)

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for holder in self._holders:
            holder.close()

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(10)

    async def _on_call(self, event):
        self.calls.append(event)
        if self.script:
            step = self.script.pop(0)
            event.method_func = failing(step) if isinstance(step, Status) else step

    async def _on_request(self, event):
        self.requests.append(event.message)


def failing(status, reason="the server's reason"):
    async def handler(stream):
        await stream.recv_message()
        raise GRPCError(status, reason)

    return handler


class Stall:
    """A handler that never answers, and tells when a call has come and when it was given up."""

    def __init__(self):
        self.began, self.ended = threading.Event(), threading.Event()

    async def __call__(self, stream):
        self.began.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.ended.set()


X = {"x": np.float32([1, 2])}
