"""The file of requests that TF Serving runs on a model before it lets the model answer."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias, overload

from tfmsgs._runtime.errors import EncodeError, located
from tfmsgs._runtime.lazy import public
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io import RecordWriter, SavedModelDir
from tfmsgs.io._files import locations
from tfmsgs.io._files.atomic import replacing
from tfmsgs.serving._requests import DEFAULT_SIGNATURE, Inputs, no_such, tensors
from tfmsgs.tensorflow import SignatureDef, TensorInfo, TensorProto
from tfmsgs.tensorflow.serving import (
    ClassifyLog,
    ModelSpec,
    PredictionLog,
    PredictLog,
    PredictRequest,
    RegressLog,
)

_FOLDER, _FILE = "assets.extra", "tf_serving_warmup_requests"
_MAX_REQUESTS = 1000  # with more, TF Serving refuses to load the model

_Requests: TypeAlias = Iterable[Inputs | tuple[str, Inputs] | PredictionLog]


@overload
def write_warmup(saved_model: Path, requests: _Requests, *, signature: str = ...) -> Path: ...
@overload
def write_warmup(
    saved_model: str | os.PathLike[str], requests: _Requests, *, signature: str = ...
) -> Path | str: ...
@public("tfmsgs.serving")
def write_warmup(
    saved_model: str | os.PathLike[str], requests: _Requests, *, signature: str = DEFAULT_SIGNATURE
) -> Path | str:
    """Write, or replace, the warm-up file in a SavedModel's folder, and return its path.

    A request is the inputs of `signature` as `Client.predict` takes them, a pair of another
    signature's name and its inputs, or a `PredictionLog`, which is written as it is. One bad
    request keeps the model from loading, so one that does not fit its signature, a log of a kind
    that the server cannot replay, and more than 1,000 requests raise `EncodeError` and leave any
    earlier file as it was. Of several writers at once, the last to finish wins.

    The folder may be an fsspec URL. The result is then the file's URL, as a `str`.
    """
    if isinstance(requests, Mapping | PredictionLog):
        raise TypeError("requests are a list, even if there is only one")
    model = SavedModelDir(saved_model)
    signatures = model.signatures
    locations.make_folder(folder := locations.join(model.path, _FOLDER))
    with replacing(path := locations.join(folder, _FILE)) as file, RecordWriter(file) as writer:
        for index, request in enumerate(requests):
            if index == _MAX_REQUESTS:
                raise EncodeError(f"TF Serving takes at most {_MAX_REQUESTS} warm-up requests")
            with located(path=f"warm-up request {index}"):
                if not isinstance(request, PredictionLog):
                    name, inputs = request if isinstance(request, tuple) else (signature, request)
                    request = _log(signatures, name, inputs)
                _check(request, signatures)
            writer.write(bytes(request))
    return path if locations.is_url(path) else Path(path)


def _log(signatures: Mapping[str, SignatureDef], name: str, inputs: Inputs) -> PredictionLog:
    given = tensors(inputs, _signature(signatures, name))
    request = PredictRequest(model_spec=ModelSpec(signature_name=name), inputs=given)
    return PredictionLog(predict_log=PredictLog(request=request))


def _signature(signatures: Mapping[str, SignatureDef], name: str) -> SignatureDef:
    if (name := name or DEFAULT_SIGNATURE) not in signatures:
        raise no_such("signature", name, signatures)
    return signatures[name]


def _check(log: PredictionLog, signatures: Mapping[str, SignatureDef]) -> None:
    if log.predict_log is not None:
        _check_predict(log.predict_log.request, signatures)
    elif log.multi_inference_log is not None:
        for task in log.multi_inference_log.request.tasks:
            _signature(signatures, task.model_spec.signature_name)
    elif isinstance(log.log_type, ClassifyLog | RegressLog):
        _signature(signatures, log.log_type.request.model_spec.signature_name)
    else:
        raise EncodeError(
            f"TF Serving will not load a model with a {log.log_type_case or 'log of no kind'}",
            advice="it replays predict, classify, regress and multi_inference logs",
        )


def _check_predict(request: PredictRequest, signatures: Mapping[str, SignatureDef]) -> None:
    name = request.model_spec.signature_name or DEFAULT_SIGNATURE
    signature = _signature(signatures, name)
    for key, tensor in request.inputs.items():
        if key not in signature.inputs:
            raise no_such("input", key, signature.inputs)
        if not _fits(tensor, wanted := signature.inputs[key]):
            raise EncodeError(f"input {key!r} is {_label(tensor)}, but should be {_label(wanted)}")
    if missing := signature.inputs.keys() - request.inputs.keys() - signature.defaults.keys():
        raise EncodeError(f"{name!r} also needs the inputs {sorted(missing)}")
    for key in request.output_filter:
        if key not in signature.outputs:
            raise no_such("output", key, signature.outputs)


def _fits(tensor: TensorProto, wanted: TensorInfo) -> bool:
    if tensor.dtype != wanted.dtype:
        return False
    sizes, wanted_sizes = tensor.tensor_shape.to_tuple(), wanted.tensor_shape.to_tuple()
    # Early TensorFlow 1 left the shape out, which must not be taken for a scalar's.
    if sizes is None or wanted_sizes is None or not wanted.has_field("tensor_shape"):
        return True
    pairs = zip(sizes, wanted_sizes, strict=False)
    return len(sizes) == len(wanted_sizes) and all(want in (None, size) for size, want in pairs)


def _label(tensor: TensorProto | TensorInfo) -> str:
    sizes = tensor.tensor_shape.to_tuple()
    return dtype_name(tensor.dtype) + ("" if sizes is None else str(list(sizes)))
