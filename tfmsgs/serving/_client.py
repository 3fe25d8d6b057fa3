"""The asynchronous client."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import numpy as np
from grpclib.metadata import Deadline
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError, EncodeError
from tfmsgs._runtime.extras import require
from tfmsgs.ext._limits import MAX_FILL_BYTES
from tfmsgs.serving import _models, _requests
from tfmsgs.serving._endpoint import Endpoint, Metadata, Tls, checked_metadata
from tfmsgs.serving._errors import ServingError
from tfmsgs.serving._models import ModelMetadata
from tfmsgs.serving._requests import DEFAULT_SIGNATURE, ExampleLike, Inputs, model_spec
from tfmsgs.serving._transports.connection import Call, Connection
from tfmsgs.serving._transports.grpclib import GrpclibConnection
from tfmsgs.tensorflow import SignatureDef, TensorProto
from tfmsgs.tensorflow.error import Code
from tfmsgs.tensorflow.serving import (
    ClassificationRequest,
    ModelServerConfig,
    ModelSpec,
    ModelVersionStatus,
    PredictRequest,
    RegressionRequest,
    ReloadConfigRequest,
)


class Client:
    """An asynchronous client of TensorFlow Serving. It connects, and reconnects, on demand.

    Every call takes the model's name, and most take a `version` or a `label`; with neither, the
    latest version answers. A call's `timeout` replaces the client's, and its `metadata` adds to the
    client's. A failed call raises `ServingError`.

    Args:
        address: `HOST:PORT` of the gRPC port, or `http[s]://HOST:PORT[/PREFIX]` of the REST port,
            which needs the extra `rest`. gRPC's own forms work too: `dns:///HOST:PORT`,
            `unix:PATH`, `unix-abstract:NAME`, and `ipv4:IP:PORT,...` or `ipv6:[IP]:PORT,...` for
            the first that answers. After `dns:`, `ipv4:` or `ipv6:` the port is 443 if left out.
            Proxy settings in the environment are ignored.
        timeout: Seconds for a whole call, retries included; `math.inf` for no limit.
        retries: How often a call is repeated after `UNAVAILABLE`. Pauses double from 0.1 to 2
            seconds. A call that a gRPC server never took is sent again without costing a retry.
        tls: `True` to trust the public authorities, or a `Tls` with files of your own.
        metadata: Headers to send with every call.
        transport: The library for gRPC. `"grpcio"` takes less CPU time, needs the extra of that
            name, and has its own list of public authorities. It keeps up to 1,000 calls in flight,
            grpclib 256 and REST 64; others wait their turn, within their timeout.
    """

    __module__ = "tfmsgs.serving"

    def __init__(
        self,
        address: str,
        *,
        timeout: float = 30.0,
        retries: int = 4,
        tls: bool | Tls = False,
        metadata: Metadata | None = None,
        transport: Literal["grpclib", "grpcio"] = "grpclib",
    ) -> None:
        if not isinstance(retries, int) or retries < 0:
            raise ValueError(f"retries is a whole number from 0 up, not {retries!r}")
        self._endpoint = Endpoint(address, tls)
        self._transport_name = transport
        self._timeout = _checked_timeout(timeout)
        self._retries = retries
        self._metadata = checked_metadata(metadata)
        self._transport = _connection_class(transport, self._endpoint)
        self._connection: Connection | None = None
        self._loop: asyncio.AbstractEventLoop | None = None  # the one that made the connection
        self._closed = False
        self._signatures: dict[bytes, SignatureDef] = {}  # by encoded ModelSpec

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the constructor's arguments, and its copy connects anew."""
        return {
            "address": self._endpoint.address,
            "timeout": self._timeout,
            "retries": self._retries,
            "tls": self._endpoint.tls or False,
            "metadata": self._metadata,
            "transport": self._transport_name,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_endpoint" in state:  # releases before 0.3.0 pickled the attributes, and never TLS
            transport = state["_transport"].__name__.removesuffix("Connection").lower()
            kept = {name: state[f"_{name}"] for name in ("timeout", "retries", "metadata")}
            state = {"address": state["_endpoint"].address, "transport": transport, **kept}
        Client.__init__(self, **state)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Disconnect for good. Calls under way fail with `CANCELLED`."""
        connection, was_closed, self._closed = self._connection, self._closed, True
        if connection and not was_closed and not (self._loop and self._loop.is_closed()):
            await connection.close()

    async def predict(
        self,
        model: str,
        inputs: Inputs,
        *,
        version: int | None = None,
        label: str | None = None,
        signature: str = DEFAULT_SIGNATURE,
        outputs: str | Iterable[str] = (),
        timeout: float | None = None,
        metadata: Metadata | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Run a signature on arrays, and return its outputs, or only those named in `outputs`.

        An array is sent as it is. A plain list or number is cast to the dtype of the signature,
        which is fetched once for that; a value that does not fit raises `EncodeError`.
        """
        server, call = self._begin(timeout, metadata)
        spec = model_spec(model, version, label, signature)
        output_filter = [outputs] if isinstance(outputs, str) else list(outputs)

        async def send(definition: SignatureDef | None) -> dict[str, NDArray[Any]]:
            tensors = _requests.tensors(inputs, definition)
            request = PredictRequest(model_spec=spec, inputs=tensors, output_filter=output_filter)
            response = await server.predict(request, **call)
            return _arrays(response.outputs, server.address)

        if not _requests.needs_signature(inputs):
            return await send(None)
        if (known := self._signatures.get(bytes(spec))) is None:
            return await send(await self._fetch_signature(server, spec, call))
        try:
            return await send(known)
        except (EncodeError, ServingError) as error:
            if isinstance(error, ServingError) and error.code is not Code.INVALID_ARGUMENT:
                raise
            # Another version, with other inputs, may have taken over since we asked.
            if (fresh := await self._fetch_signature(server, spec, call)) == known:
                raise
        return await send(fresh)

    async def classify(
        self,
        model: str,
        examples: Iterable[ExampleLike],
        *,
        context: ExampleLike | None = None,
        version: int | None = None,
        label: str | None = None,
        signature: str = DEFAULT_SIGNATURE,
        timeout: float | None = None,
        metadata: Metadata | None = None,
    ) -> list[list[tuple[str, float]]]:
        """Return the (label, score) pairs of each example, in the model's order.

        An example is an `Example` or a dict of features. `context` holds features that all share.
        """
        server, call = self._begin(timeout, metadata)
        request = ClassificationRequest(
            model_spec=model_spec(model, version, label, signature),
            input=_requests.example_input(examples, context),
        )
        rows = (await server.classify(request, **call)).result.classifications
        return [[(each.label, each.score) for each in row.classes] for row in rows]

    async def regress(
        self,
        model: str,
        examples: Iterable[ExampleLike],
        *,
        context: ExampleLike | None = None,
        version: int | None = None,
        label: str | None = None,
        signature: str = DEFAULT_SIGNATURE,
        timeout: float | None = None,
        metadata: Metadata | None = None,
    ) -> NDArray[np.float32]:
        """Return one value for each example. Examples and context are as for `classify`."""
        server, call = self._begin(timeout, metadata)
        request = RegressionRequest(
            model_spec=model_spec(model, version, label, signature),
            input=_requests.example_input(examples, context),
        )
        rows = (await server.regress(request, **call)).result.regressions
        return np.array([row.value for row in rows], np.float32)

    async def metadata(
        self,
        model: str,
        *,
        version: int | None = None,
        label: str | None = None,
        timeout: float | None = None,
        metadata: Metadata | None = None,
    ) -> ModelMetadata:
        """Return the number and the signatures of the version that would answer a call."""
        server, call = self._begin(timeout, metadata)
        return await _models.metadata(server, model_spec(model, version, label), call)

    async def status(
        self,
        model: str,
        *,
        version: int | None = None,
        timeout: float | None = None,
        metadata: Metadata | None = None,
    ) -> list[ModelVersionStatus]:
        """Return the state of each version of a model, or of one. The server takes no label."""
        server, call = self._begin(timeout, metadata)
        return await _models.statuses(server, model_spec(model, version, None), call)

    async def wait_until_ready(
        self,
        model: str,
        *,
        version: int | None = None,
        label: str | None = None,
        timeout: float | None = None,
        metadata: Metadata | None = None,
    ) -> None:
        """Wait until the server is up and the model can answer, for at most `timeout`.

        Once the server has given up loading the model, raise its reason at once. By default TF
        Serving first retries for 5 minutes, and shows the version as `LOADING` all that time;
        `--max_num_load_retries=0` spares the wait. With a `label`, the server shows no failure,
        and the wait runs to its timeout.
        """
        server, call = self._begin(timeout, metadata)
        await _models.wait_until_ready(server, model_spec(model, version, label), call)

    async def reload_config(
        self,
        config: ModelServerConfig,
        *,
        timeout: float | None = None,
        metadata: Metadata | None = None,
    ) -> None:
        """Replace the server's whole list of models: any that `config` leaves out is unloaded."""
        server, call = self._begin(timeout, metadata)
        request = ReloadConfigRequest(config=config)
        status = (await server.handle_reload_config_request(request, **call)).status
        if status.error_code:
            raise ServingError(status.error_code, status.error_message)

    def _begin(self, timeout: float | None, metadata: Metadata | None) -> tuple[Connection, Call]:
        if self._closed:
            raise RuntimeError("the client is closed")
        server = self._connected()
        seconds = self._timeout if timeout is None else _checked_timeout(timeout)
        headers = self._metadata | checked_metadata(metadata)
        return server, {"deadline": Deadline.from_timeout(seconds), "metadata": headers}

    def _connected(self) -> Connection:
        if self._connection is None or (self._loop and self._loop.is_closed()):
            self._loop = asyncio.get_running_loop()
            self._connection = self._transport(self._endpoint, self._retries)
        elif self._loop and self._loop is not asyncio.get_running_loop():
            raise RuntimeError("the client is in use on another event loop; make one for each")
        return self._connection

    async def _fetch_signature(
        self, server: Connection, spec: ModelSpec, call: Call
    ) -> SignatureDef:
        signatures = (await _models.metadata(server, spec, call)).signatures
        name = spec.signature_name or DEFAULT_SIGNATURE
        if name not in signatures:  # the code that the server gives when sent arrays
            reason = _requests.no_such("signature", name, signatures)
            raise ServingError(Code.FAILED_PRECONDITION, str(reason))
        self._signatures[bytes(spec)] = signatures[name]
        return signatures[name]


def _connection_class(transport: str, endpoint: Endpoint) -> Callable[[Endpoint, int], Connection]:
    if transport not in ("grpclib", "grpcio"):
        raise ValueError(f"transport is 'grpclib' or 'grpcio', not {transport!r}")
    if transport == "grpcio":
        if endpoint.url:
            raise ValueError(f"grpcio needs the HOST:PORT of a gRPC port, not {endpoint.address!r}")
        require("grpc", extra="grpcio", purpose="The grpcio transport", package="grpcio")
        from tfmsgs.serving._transports.grpcio import GrpcioConnection

        return GrpcioConnection
    if endpoint.url:
        for module in ("httpx2", "orjson"):
            require(module, extra="rest", purpose="An http:// address", package="httpx2 orjson")
        from tfmsgs.serving._transports.rest import RestConnection

        return RestConnection
    return GrpclibConnection


def _arrays(outputs: dict[str, TensorProto], address: str) -> dict[str, NDArray[Any]]:
    """Return the outputs, which share one limit on filling a shape with a repeated value."""
    arrays = {}
    for name, tensor in outputs.items():
        try:
            arrays[name] = tensor.to_numpy(max_fill_bytes=MAX_FILL_BYTES // len(outputs))
        except DecodeError as error:  # its advice names an argument that `predict` lacks
            raise DecodeError(error.problem, source=address, path=f"output {name!r}") from None
    return arrays


def _checked_timeout(timeout: float) -> float:
    if timeout is None or not timeout > 0:
        raise ValueError(f"timeout is a positive number of seconds or math.inf, not {timeout!r}")
    return timeout if timeout < 1e7 else math.inf  # gRPC's header has room for eight digits
