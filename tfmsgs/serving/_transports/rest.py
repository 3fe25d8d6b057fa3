"""Calls over TF Serving's REST API, made to give what the same calls give over gRPC."""

from __future__ import annotations

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Unpack
from urllib.parse import quote

import httpx2

from tfmsgs import Message
from tfmsgs._runtime.errors import DecodeError, EncodeError, located
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.serving._endpoint import Endpoint, Metadata, header_pairs
from tfmsgs.serving._errors import ServingError, check_answer_size
from tfmsgs.serving._requests import DEFAULT_SIGNATURE, no_such
from tfmsgs.serving._transports import rest_json
from tfmsgs.serving._transports.connection import Call, Connection
from tfmsgs.tensorflow import SignatureDef, serving
from tfmsgs.tensorflow.error import Code

MOST_IN_FLIGHT = 64  # each takes a socket, and the pool looks at all of them for every call
FRESH_SECONDS = 1.0  # how long we trust the server's word on which version answers
_LONGEST_EXCERPT = 200
# The server's own table (model_servers/http_server.cc), backwards, and what gateways add to it.
_CODES = {
    400: Code.INVALID_ARGUMENT,
    401: Code.UNAUTHENTICATED,
    403: Code.PERMISSION_DENIED,
    404: Code.NOT_FOUND,
    408: Code.DEADLINE_EXCEEDED,
    409: Code.ABORTED,
    413: Code.RESOURCE_EXHAUSTED,
    429: Code.RESOURCE_EXHAUSTED,
    499: Code.CANCELLED,
    500: Code.INTERNAL,
    501: Code.UNIMPLEMENTED,
    502: Code.UNAVAILABLE,
    503: Code.UNAVAILABLE,
    504: Code.DEADLINE_EXCEEDED,
}


class _Version(NamedTuple):
    """The version that a model's name, or its label, stood for at some time."""

    number: int | None
    signatures: dict[str, SignatureDef]
    asked_at: float


class RestConnection(Connection):
    def __init__(self, endpoint: Endpoint, retries: int) -> None:
        super().__init__(endpoint, retries, MOST_IN_FLIGHT)
        self._endpoint = endpoint
        # Below httpx2's Client there are no redirects, cookies or proxies from the environment.
        self._pool = httpx2.AsyncHTTPTransport(
            verify=endpoint.ssl_context or False,  # False only spares plain HTTP loading the CAs
            trust_env=False,
            limits=httpx2.Limits(max_connections=MOST_IN_FLIGHT),
        )
        self._scopes: set[asyncio.Timeout] = set()
        self._versions: dict[str, _Version] = {}  # by the model's path
        self._asking = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def _unary_unary(  # type: ignore[override]
        self,
        route: str,
        request: Message,
        response_type: object,
        timeout: None,
        **call: Unpack[Call],
    ) -> Any:
        bytes(request)  # names a bad value, as sending it over gRPC would
        read: Callable[[bytes], Message]
        match request:
            case serving.PredictRequest():
                return await self._predict(request, call)
            case serving.GetModelMetadataRequest():
                return await self._metadata(request.model_spec, call)
            case serving.GetModelStatusRequest():
                verb, body, read = "", b"", rest_json.statuses
            case serving.ClassificationRequest():
                verb, body, read = ":classify", _examples(request), rest_json.classifications
            case serving.RegressionRequest():
                verb, body, read = ":regress", _examples(request), rest_json.regressions
            case _:
                reason = f"REST has no {route.rpartition('/')[2]}; call the gRPC port"
                raise ServingError(Code.UNIMPLEMENTED, reason)
        answer = await self._exchange(_path(request.model_spec) + verb, body, call)
        with located(source=self.address):
            return read(answer)

    async def _exchange(self, path: str, body: bytes, call: Call) -> bytes:
        return await self._send(path, body, **call) or b""

    async def _metadata(
        self, spec: serving.ModelSpec, call: Call
    ) -> serving.GetModelMetadataResponse:
        answer = await self._exchange(f"{_path(spec)}/metadata", b"", call)
        with located(source=self.address):
            response = rest_json.metadata(answer)
        signatures = response.metadata["signature_def"].unpack(serving.SignatureDefMap)
        self._versions[_path(spec)] = _Version(
            response.model_spec.version, signatures.signature_def, time.perf_counter()
        )
        return response

    async def _version(self, spec: serving.ModelSpec, call: Call, *, since: float) -> _Version:
        """Return what the server has said since then. Of a crowd of calls, only one asks."""
        path = _path(spec)

        def is_known() -> bool:
            return path in self._versions and self._versions[path].asked_at > since

        if not is_known():
            await self._acquire(lock := self._asking[path], call["deadline"])
            try:
                if not is_known():
                    await self._metadata(spec, call)
            finally:
                lock.release()
        return self._versions[path]

    async def _predict(
        self, request: serving.PredictRequest, call: Call
    ) -> serving.PredictResponse:
        """Call the very version whose signature we hold, as an answer is read by its signature."""
        spec, began = request.model_spec, time.perf_counter()
        known = await self._version(spec, call, since=began - FRESH_SECONDS)
        pinned = spec if known.number is None else _with_version(spec, known.number)
        try:
            return await self._run(request, pinned, known, call)
        except (EncodeError, ServingError) as error:
            code = error.code if isinstance(error, ServingError) else Code.INVALID_ARGUMENT
            # That version may be unloaded by now, or not yet be on the replica that we reached.
            is_gone = code is Code.NOT_FOUND and pinned != spec
            if not is_gone and code not in (Code.INVALID_ARGUMENT, Code.FAILED_PRECONDITION):
                raise
            fresh = await self._version(spec, call, since=began)
            if not is_gone and fresh.signatures == known.signatures:
                raise
        return await self._run(request, spec, fresh, call)

    async def _run(
        self,
        request: serving.PredictRequest,
        spec: serving.ModelSpec,
        version: _Version,
        call: Call,
    ) -> serving.PredictResponse:
        name = spec.signature_name or DEFAULT_SIGNATURE
        if name not in version.signatures:
            raise _refusal("signature", name, version.signatures, Code.FAILED_PRECONDITION)
        _check(request, signature := version.signatures[name])
        body = rest_json.predict_body(name, signature, request.inputs)
        answer = await self._exchange(f"{_path(spec)}:predict", body, call)
        with located(source=self.address):
            return rest_json.predictions(answer, signature, request.output_filter)

    async def _attempt(
        self, route: str, request: bytes, timeout: float | None, metadata: Metadata
    ) -> bytes:
        scope = asyncio.timeout(timeout)
        try:
            async with scope:
                self._scopes.add(scope)
                sent = self._request(route, request, metadata)
                response = await self._pool.handle_async_request(sent)
                try:
                    answer = await self._read(response)
                finally:
                    await response.aclose()
        except TimeoutError:
            raise self.deadline_exceeded() from None
        except httpx2.LocalProtocolError:  # its text may show a header's value
            raise ValueError("cannot send metadata that HTTP itself sets") from None
        except httpx2.DecodingError as error:
            reason = f"the compressed answer of {self.address} is damaged: {error}"
            raise ServingError(Code.INTERNAL, reason) from None
        except (httpx2.TransportError, OSError) as error:
            raise ServingError(Code.UNAVAILABLE, self._trouble(error)) from None
        finally:
            self._scopes.discard(scope)
        if response.status_code != 200:
            code = _CODES.get(response.status_code, Code.UNKNOWN)
            raise ServingError(code, self._reason(response, answer))
        return answer

    def _request(self, path: str, body: bytes, metadata: Metadata) -> httpx2.Request:
        headers = {"content-type": "application/json"} if body else {}
        extensions = {}
        if (tls := self._endpoint.tls) and tls.server_name:
            headers["host"] = extensions["sni_hostname"] = tls.server_name
        headers |= {key: value.strip() for key, value in header_pairs(metadata)}
        method, url = "POST" if body else "GET", f"{self._endpoint.url}{path}"
        return httpx2.Request(method, url, headers=headers, content=body, extensions=extensions)

    async def _read(self, response: httpx2.Response) -> bytes:
        check_answer_size(int(response.headers.get("content-length", 0)), self.address)
        chunks, size = [], 0
        async for chunk in response.aiter_bytes():
            check_answer_size(size := size + len(chunk), self.address)
            chunks.append(chunk)
        return b"".join(chunks)

    def _trouble(self, error: Exception) -> str:
        if isinstance(error, httpx2.ConnectError):
            return f"cannot reach {self.address}: {str(error) or 'it hung up'}"
        return f"{self.address} hung up: it stopped, expects TLS, or is not a REST port"

    def _reason(self, response: httpx2.Response, answer: bytes) -> str:
        """Return the server's own words, or else what a gateway said."""
        said = f"{self.address} answered with HTTP status {response.status_code}"
        if response.has_redirect_location:
            return f"{said}, a redirect to {response.headers['location']!r}, which is not followed"
        try:
            if isinstance(reason := rest_json.member(answer, "error"), str):
                return reason.encode(errors="replace").decode()
        except DecodeError:
            pass
        excerpt = " ".join(answer[:_LONGEST_EXCERPT].decode(errors="replace").split())
        return f"{said}: {excerpt!r}" if excerpt else said

    async def _disconnect(self) -> None:
        for scope in self._scopes:
            if not scope.expired():
                scope.reschedule(0)
        while self._scopes:  # a call that is connecting has a socket that the pool cannot close
            await asyncio.sleep(0.001)
        await self._pool.aclose()


def _examples(request: serving.ClassificationRequest | serving.RegressionRequest) -> bytes:
    return rest_json.examples_body(request.model_spec.signature_name, request.input)


def _with_version(spec: serving.ModelSpec, number: int) -> serving.ModelSpec:
    return serving.ModelSpec(name=spec.name, version=number, signature_name=spec.signature_name)


def _path(spec: serving.ModelSpec) -> str:
    path = f"/v1/models/{_segment(spec.name)}"
    if spec.version_label is not None:
        return f"{path}/labels/{_segment(spec.version_label)}"
    return path if spec.version is None else f"{path}/versions/{spec.version}"


def _segment(name: str) -> str:
    # A gateway may undo the quoting, and then take dots for a step to another path.
    if not name or {".", ".."} & set(re.split(r"[/\\]", name)):
        raise ServingError(Code.INVALID_ARGUMENT, f"a URL cannot hold the name {name!r}")
    return quote(name, safe="")


def _check(request: serving.PredictRequest, signature: SignatureDef) -> None:
    """Refuse what the gRPC port refuses. REST would cast an input, or pass over it."""
    for name, tensor in request.inputs.items():
        if name not in signature.inputs:
            raise _refusal("input", name, signature.inputs)
        if tensor.dtype != (wanted := signature.inputs[name].dtype):
            given = dtype_name(tensor.dtype)
            reason = f"input {name!r} is {given}, but should be {dtype_name(wanted)}"
            raise ServingError(Code.INVALID_ARGUMENT, reason)
    for name in request.output_filter:
        if name not in signature.outputs:
            raise _refusal("output", name, signature.outputs)


def _refusal(
    kind: str, name: str, known: Iterable[str], code: Code = Code.INVALID_ARGUMENT
) -> ServingError:
    return ServingError(code, str(no_such(kind, name, known)))
