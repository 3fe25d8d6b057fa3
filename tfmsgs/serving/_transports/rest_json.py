"""The JSON of TF Serving's REST API, by the rules of its util/json_tensor.cc."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from tfmsgs._runtime.errors import DecodeError, EncodeError, located
from tfmsgs.ext._arrays import Array, cast
from tfmsgs.ext.dtypes import dtype_name, numpy_dtype
from tfmsgs.google import protobuf
from tfmsgs.tensorflow import DataType, Example, SignatureDef, TensorInfo, TensorProto
from tfmsgs.tensorflow.serving import (
    Class,
    ClassificationResponse,
    ClassificationResult,
    Classifications,
    GetModelMetadataResponse,
    GetModelStatusResponse,
    Input,
    ModelSpec,
    PredictResponse,
    Regression,
    RegressionResponse,
    RegressionResult,
    SignatureDefMap,
)

_CARRIED = {
    *("bool", "string", "float32", "float64"),
    *("int8", "int16", "int32", "int64", "uint8", "uint32", "uint64"),
}
# What `json.loads` gives for a value of each kind of dtype.
_JSON_TYPES: dict[str, set[type]] = {
    "b": {bool},
    "i": {int},
    "u": {int},
    "f": {float, int},
    "O": {str, dict},
}
# The server reads a float32 as a double first. Within this range that is sure to give the same
# float32 from its shortest digits; outside, it can give a neighbour, as for 7.038531e-26.
_SHORT_DIGITS = 1e-12, 1e12
_USE_GRPC = "call the gRPC port"


def predict_body(name: str, signature: SignatureDef, inputs: Mapping[str, TensorProto]) -> bytes:
    """Return a request in columns: rows cannot hold scalars, or unequal first dimensions."""
    for key, info in signature.outputs.items():
        with located(path=f"output {key!r}"):
            _check_dtype(info.dtype)
    columns = {}
    for key, tensor in {**signature.defaults, **inputs}.items():  # REST itself fills in no default
        with located(path=f"input {key!r}"):
            _check_dtype(tensor.dtype)
            # The server would take {"b64": "text"} for the bytes of an input that has no name.
            columns[key] = _nested(tensor.to_numpy(), as_text=key != "b64")
    return orjson.dumps({"signature_name": name, "inputs": columns})


def examples_body(name: str, given: Input) -> bytes:
    body: dict[str, object] = {"signature_name": name}
    if (shared := given.example_list_with_context) is not None:
        with located(path="context"):
            body["context"] = _features(shared.context)
    body["examples"] = rows = []
    for index, example in enumerate(given.kind.examples if given.kind is not None else ()):
        with located(path=f"example {index}"):
            rows.append(_features(example))
    return orjson.dumps(body)


def _check_dtype(dtype: DataType) -> None:
    if dtype_name(dtype) not in _CARRIED:
        raise EncodeError(f"REST cannot carry {dtype_name(dtype)}", advice=_USE_GRPC)


def _features(example: Example) -> dict[str, object]:
    features: dict[str, object] = {}
    for name, feature in example.features.feature.items():
        if "\0" in name:
            raise EncodeError(f"REST cannot carry the NUL in the name {name!r}", advice=_USE_GRPC)
        if feature.kind is None:
            features[name] = []
        elif not feature.kind.value:
            raise EncodeError(
                f"REST cannot carry the type of the empty list {name!r}",
                advice=f"leave the feature out, or {_USE_GRPC}",
            )
        elif feature.float_list is not None:
            features[name] = _nested(np.array(feature.float_list.value, np.float32))
        elif feature.bytes_list is not None:
            features[name] = list(map(_text, feature.bytes_list.value))
        else:
            features[name] = list(feature.kind.value)
    return features


def _nested(array: Array, *, as_text: bool = True) -> object:
    """Return what orjson writes as nested lists of exactly these values."""
    if 0 in array.shape[:-1]:
        raise EncodeError(f"REST cannot carry the shape {list(array.shape)}", advice=_USE_GRPC)
    if array.dtype == object:
        return np.asarray(
            np.frompyfunc(_text if as_text else _base64, 1, 1)(array), object
        ).tolist()
    if not array.ndim:
        return orjson.Fragment(json.dumps(array.item()))
    if array.dtype == np.float32:
        sizes, (least, most) = np.abs(array), _SHORT_DIGITS
        if (((sizes < least) & (sizes != 0)) | (sizes > most)).any():
            with np.errstate(invalid="ignore"):  # a signalling NaN
                array = array.astype(np.float64)
    text = orjson.dumps(array, option=orjson.OPT_SERIALIZE_NUMPY)
    if array.dtype.kind == "f" and len(odd := array[~np.isfinite(array)]):
        # orjson wrote null for each of these, and the server wants NaN or Infinity, bare.
        words = json.dumps(odd.tolist())[1:-1].encode().split(b", ")
        text = text.replace(b"null", b"%b") % tuple(words)
    return orjson.Fragment(text)


def _text(data: bytes) -> str | dict[str, str]:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return _base64(data)


def _base64(data: bytes) -> dict[str, str]:
    return {"b64": base64.b64encode(data).decode()}


def member(answer: bytes, key: str) -> Any:
    """Return one member of the object that an answer is."""
    document = _parsed(answer)
    if not isinstance(document, dict) or key not in document:
        raise DecodeError(f"the answer is not TF Serving's: it has no {key!r}")
    return document[key]


def _parsed(answer: bytes) -> Any:
    try:
        return orjson.loads(answer)
    except orjson.JSONDecodeError:
        pass  # the server writes NaN, and strings that are not UTF-8, which only `json` reads
    try:
        return json.loads(answer.decode(errors="surrogateescape"))
    except (ValueError, RecursionError) as error:
        raise DecodeError(f"the answer is not JSON: {error}") from None


def predictions(answer: bytes, signature: SignatureDef, wanted: list[str]) -> PredictResponse:
    """Return the outputs, whose dtypes only the signature has, as has the name of a lone one."""
    columns, names = member(answer, "outputs"), signature.outputs.keys()
    if len(names) == 1:
        columns = dict.fromkeys(names, columns)
    if not isinstance(columns, dict) or columns.keys() != names:
        raise DecodeError(f"the answer does not have the signature's outputs, {sorted(names)}")
    response = PredictResponse()
    for name in wanted or names:
        with located(path=f"output {name!r}"):
            response.outputs[name] = _tensor(columns[name], signature.outputs[name])
    return response


def _tensor(nested: object, info: TensorInfo) -> TensorProto:
    array = _array(nested, numpy_dtype(info.dtype))
    # Nesting ends at the first empty list, so only the signature has the sizes below it.
    if not array.size and (below := (info.tensor_shape.to_tuple() or ())[array.ndim :]):
        if None in below:
            raise DecodeError("it is empty, and REST cannot carry its shape", advice=_USE_GRPC)
        array = array.reshape(*array.shape, *(size or 0 for size in below))
    return TensorProto.from_numpy(array, info.dtype)


def _array(nested: object, dtype: np.dtype[Any]) -> Array:
    try:
        values = np.array(nested, object)
        flat = values.reshape(-1)
        if wrong := set(map(type, flat)) - _JSON_TYPES[dtype.kind]:
            found = "lists of unequal length" if list in wrong else f"a {wrong.pop().__name__}"
            raise ValueError(f"it has {found}")
        if dtype.kind == "O":
            return np.fromiter(map(_bytes, flat), object, len(flat)).reshape(values.shape)
        return cast(flat.astype(float) if dtype.kind == "f" else flat, dtype).reshape(values.shape)
    except (ValueError, OverflowError) as error:
        wanted = "strings" if dtype.kind == "O" else dtype
        raise DecodeError(f"the answer is no tensor of {wanted}: {error}") from None


def _bytes(value: object) -> bytes:
    match value:
        case str():
            return value.encode(errors="surrogateescape")
        case {"b64": str(text), **others} if not others:
            return base64.b64decode(text, validate=True)
    raise ValueError("it has an object that is not base64")


def classifications(answer: bytes) -> ClassificationResponse:
    rows = member(answer, "results")
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        raise DecodeError("the answer has no list of classes for each example")
    results = [Classifications(classes=list(map(_class, row))) for row in rows]
    return ClassificationResponse(result=ClassificationResult(classifications=results))


def _class(pair: object) -> Class:
    match pair:
        case [str(label), float(score) | int(score)]:
            return Class(label=label, score=float(np.float32(score)))
    raise DecodeError("the answer has a class that is not a label and a score")


def regressions(answer: bytes) -> RegressionResponse:
    values = _array(member(answer, "results"), np.dtype(np.float32))
    if values.ndim != 1:
        raise DecodeError("the answer is not one number for each example")
    results = [Regression(value=value) for value in values.tolist()]
    return RegressionResponse(result=RegressionResult(regressions=results))


def statuses(answer: bytes) -> GetModelStatusResponse:
    versions = {"model_version_status": member(answer, "model_version_status")}
    return GetModelStatusResponse.from_dict(versions, ignore_unknown=True)


def metadata(answer: bytes) -> GetModelMetadataResponse:
    """Read ProtoJSON, but for the `Any` around the signatures, which has no `@type`."""
    match _parsed(answer):
        case {"model_spec": spec, "metadata": {"signature_def": signatures}}:
            response = GetModelMetadataResponse(
                model_spec=ModelSpec.from_dict(spec, ignore_unknown=True)
            )
            response.metadata["signature_def"] = protobuf.Any.pack(
                SignatureDefMap.from_dict(signatures, ignore_unknown=True)
            )
            return response
    raise DecodeError("the answer is not TF Serving's: it has no signatures")
