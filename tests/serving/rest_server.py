"""A strict stand-in for TF Serving's REST port, in front of any gRPC server.

It has no part of tfmsgs in it. Its rules are those of Serving's util/json_tensor.cc, and of
http_rest_api_util.cc and http_server.cc in model_servers/; test_rest_server.py holds it to them.
"""

import base64
import json
import math
import re
import struct
from urllib.parse import unquote

from aiohttp import web
from google.protobuf import json_format, message_factory
from grpclib import GRPCError, Status
from grpclib.client import Channel, UnaryUnaryMethod
from grpclib.metadata import decode_metadata

MODEL = r"/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?"
ROUTES = {"POST": MODEL + ":(predict|classify|regress)", "GET": MODEL + "(?:/(metadata))?"}
HTTP_STATUSES = {
    400: "INVALID_ARGUMENT FAILED_PRECONDITION OUT_OF_RANGE",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ALREADY_EXISTS ABORTED",
    429: "RESOURCE_EXHAUSTED",
    499: "CANCELLED",
    500: "UNKNOWN INTERNAL DATA_LOSS",
    501: "UNIMPLEMENTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
HTTP_STATUS = {Status[name]: n for n, names in HTTP_STATUSES.items() for name in names.split()}
FLOAT, DOUBLE, STRING = 1, 2, 7
INT32 = range(-(2**31), 2**31)  # the server checks no more than this for the smaller types
# By DataType: the field of a TensorProto, struct's code, and the values that are taken.
DTYPES = {
    FLOAT: ("float_val", "f", (int, float)),
    DOUBLE: ("double_val", "d", (int, float)),
    3: ("int_val", "i", INT32),
    4: ("int_val", "B", INT32),
    5: ("int_val", "h", INT32),
    6: ("int_val", "b", INT32),
    STRING: ("string_val", None, (str, dict)),
    9: ("int64_val", "q", range(-(2**63), 2**63)),
    10: ("bool_val", "?", (bool,)),
    22: ("uint32_val", "I", range(2**32)),
    23: ("uint64_val", "Q", range(2**64)),
}
HOP_HEADERS = {"host", "content-length", "connection"}


def invalid(reason):
    return GRPCError(Status.INVALID_ARGUMENT, reason)


def is_base64(value):
    return isinstance(value, dict) and list(value) == ["b64"] and isinstance(value["b64"], str)


def string_of(value):
    if isinstance(value, str):
        return value.encode()
    if not is_base64(value):
        raise invalid(f"{value} not formatted correctly for base64 data")
    return base64.b64decode(value["b64"], validate=True)


def fill_tensor(tensor, nested, dtype):
    shape, first, level = [], nested, [nested]
    while isinstance(first, list):
        shape.append(len(first))
        first = first[0] if first else None
    for size in shape:
        if not all(isinstance(row, list) and len(row) == size for row in level):
            raise invalid(f"expected lists of size {size}")
        level = [item for row in level for item in row]
    if dtype not in DTYPES:
        raise GRPCError(Status.UNIMPLEMENTED, f"conversion of JSON to type {dtype}")
    field, _, taken = DTYPES[dtype]
    for value in level:
        is_integer = isinstance(taken, range)
        if not (type(value) is int and value in taken if is_integer else type(value) in taken):
            raise invalid(f"{value} is not of expected type")
    tensor.dtype = dtype
    tensor.tensor_shape.SetInParent()
    for size in shape:
        tensor.tensor_shape.dim.add(size=size)
    getattr(tensor, field).extend(map(string_of, level) if dtype == STRING else level)


def fill_inputs(request, document, dtypes):
    """Read the columnar form. The client never sends rows, so the stand-in takes none."""
    if "inputs" not in document or "instances" in document:
        raise invalid("expecting only 'inputs'")
    columns = document["inputs"]
    if not isinstance(columns, dict) or is_base64(columns):
        if len(dtypes) > 1:
            raise invalid("inputs is a plain value/list, but expecting an object")
        columns = dict.fromkeys(dtypes, columns)
    for name, dtype in dtypes.items():  # any other column is passed over
        if name not in columns:
            raise invalid(f"Missing named input: {name}")
        fill_tensor(request.inputs[name], columns[name], dtype)


def fill_example(example, features):
    lists = {bool: "int64_list", int: "int64_list", float: "float_list"}
    lists |= {str: "bytes_list", dict: "bytes_list"}
    for name, content in features.items():
        feature = example.features.feature[name.partition("\0")[0]]
        for value in content if isinstance(content, list) else [content]:
            kind = lists.get(type(value))
            if not kind or feature.WhichOneof("kind") not in (None, kind):
                raise invalid(f"Unexpected element type in feature: {name}")
            getattr(feature, kind).value.append(
                string_of(value) if kind == "bytes_list" else +value
            )


def fill_examples(request, document):
    if not document.get("examples"):
        raise invalid("'examples' value is an empty array")
    examples = request.input.example_list
    if "context" in document:
        examples = request.input.example_list_with_context
        fill_example(examples.context, document["context"])
    for features in document["examples"]:
        fill_example(examples.examples.add(), features)


def decimal(value, dtype=FLOAT):
    """Six digits where they give the value back, and else all of them."""
    if not math.isfinite(value):
        return json.dumps(value)
    code, digits = ("f", 9) if dtype == FLOAT else ("d", 17)
    text = f"{value:g}"
    if struct.pack(code, float(text)) != struct.pack(code, value):
        text = f"{value:.{digits}g}"
    return text if "." in text or "e" in text else text + ".0"


def quoted(data):
    """The server copies bytes that are not UTF-8 into its JSON as they are."""
    return json.dumps(data.decode(errors="surrogateescape"), ensure_ascii=False)


def listed(items):
    return f"[{', '.join(items)}]"


def tensor_json(name, tensor):
    if tensor.dtype not in DTYPES:
        raise invalid(f"Failed to write JSON value for tensor type: {tensor.dtype}")
    field, code, _ = DTYPES[tensor.dtype]
    values = getattr(tensor, field)
    if tensor.tensor_content:
        values = memoryview(tensor.tensor_content).cast(code).tolist()
    if tensor.dtype in (FLOAT, DOUBLE):
        items = (decimal(value, tensor.dtype) for value in values)
    elif tensor.dtype == STRING and name.endswith("_bytes"):
        items = (json.dumps({"b64": base64.b64encode(value).decode()}) for value in values)
    else:
        items = map(quoted if tensor.dtype == STRING else json.dumps, values)

    def nest(sizes):
        return listed(nest(sizes[1:]) for _ in range(sizes[0])) if sizes else next(items)

    return nest([dim.size for dim in tensor.tensor_shape.dim])


def outputs_json(outputs):
    columns = {name: tensor_json(name, tensor) for name, tensor in outputs.items()}
    if not columns:
        raise invalid("Cannot convert empty tensor map to JSON")
    named = ", ".join(f"{json.dumps(name)}: {text}" for name, text in columns.items())
    return '{"outputs": ' + (f"{{{named}}}" if len(columns) > 1 else columns.popitem()[1]) + "}"


def proto_json(message):
    return json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


class RestServer:
    """Lives on the loop that starts it. `pool` has Google's descriptors of Serving.

    Each request takes the first of `script`, if there is any: a handler, or None to pass.
    """

    def __init__(self, pool, prefix=""):
        self.pool, self.prefix = pool, prefix
        self.script, self.seen = [], []

    async def start(self, grpc_port, sock, ssl=None):
        self._channel = Channel("127.0.0.1", grpc_port)
        self.server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(self.server)
        await self._runner.setup()
        await web.SockSite(self._runner, sock, ssl_context=ssl).start()

    async def stop(self):
        for transport in self.transports:
            transport.abort()
        await self._runner.cleanup()
        self._channel.close()

    @property
    def transports(self):
        return [each.transport for each in self.server.connections if each.transport]

    def message(self, name):
        descriptor = self.pool.FindMessageTypeByName(f"tensorflow.serving.{name}")
        return message_factory.GetMessageClass(descriptor)

    async def signatures(self, spec):
        return (await self._metadata(spec, {}))[1].signature_def

    async def _handle(self, http):
        self.seen.append(http)
        if self.script and (handler := self.script.pop(0)):
            return await handler(http)
        try:
            status, text = 200, await self._answer(http, await http.content.read())
        except GRPCError as error:
            status, text = HTTP_STATUS[error.status], json.dumps({"error": error.message})
        body = text.encode(errors="surrogateescape")
        return web.Response(status=status, body=body, content_type="application/json")

    async def _answer(self, http, body):
        if not (route := re.fullmatch(self.prefix + ROUTES[http.method], http.raw_path)):
            raise invalid(f"Malformed request: {http.method} {http.raw_path}")
        name, version, label, verb = route.groups()
        spec = self.message("ModelSpec")(name=unquote(name), version_label=label and unquote(label))
        if version:
            spec.version.value = int(version)
        pairs = [(key.lower(), value) for key, value in http.headers.items()]
        headers = decode_metadata([pair for pair in pairs if pair[0] not in HOP_HEADERS])
        if verb is None:
            request = self.message("GetModelStatusRequest")(model_spec=spec)
            return json.dumps(proto_json(await self._call("GetModelStatus", request, headers)))
        if verb == "metadata":
            spec, signatures = map(proto_json, await self._metadata(spec, headers))
            return json.dumps({"model_spec": spec, "metadata": {"signature_def": signatures}})
        document = json.loads(body)
        spec.signature_name = document.get("signature_name", "")
        if verb == "predict":
            return await self._predict(spec, document, headers)
        kind = "Regression" if verb == "regress" else "Classification"
        fill_examples(request := self.message(f"{kind}Request")(model_spec=spec), document)
        result = (await self._call(verb.title(), request, headers)).result
        if verb == "regress":
            rows = [decimal(row.value) for row in result.regressions]
        else:
            rows = [
                listed(listed([json.dumps(c.label), decimal(c.score)]) for c in row.classes)
                for row in result.classifications
            ]
        return f'{{"results": {listed(rows)}}}'

    async def _predict(self, spec, document, headers):
        signatures, name = await self.signatures(spec), spec.signature_name or "serving_default"
        if name not in signatures:
            raise invalid(f'Serving signature name: "{name}" not found in signature def')
        dtypes = {key: info.dtype for key, info in signatures[name].inputs.items()}
        fill_inputs(request := self.message("PredictRequest")(model_spec=spec), document, dtypes)
        return outputs_json((await self._call("Predict", request, headers)).outputs)

    async def _metadata(self, spec, headers):
        fields = {"model_spec": spec, "metadata_field": ["signature_def"]}
        request = self.message("GetModelMetadataRequest")(**fields)
        response = await self._call("GetModelMetadata", request, headers)
        packed = response.metadata["signature_def"].value
        return response.model_spec, self.message("SignatureDefMap").FromString(packed)

    async def _call(self, method, request, headers):
        service = "ModelService" if method == "GetModelStatus" else "PredictionService"
        answer = self.message(type(request).__name__.replace("Request", "Response"))
        route = f"/tensorflow.serving.{service}/{method}"
        call = UnaryUnaryMethod(self._channel, route, type(request), answer)
        return await call(request, metadata=headers)
