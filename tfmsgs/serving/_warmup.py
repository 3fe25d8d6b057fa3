"""The file of requests that TF Serving runs on a model before it lets the model answer."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias, cast

from tfmsgs._runtime.errors import EncodeError, located
from tfmsgs._runtime.lazy import public
from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io import RecordWriter, SavedModelDir
from tfmsgs.io._files import locations
from tfmsgs.io._files.atomic import replacing
from tfmsgs.serving._requests import DEFAULT_SIGNATURE, Inputs, no_such, tensors
from tfmsgs.tensorflow import SignatureDef, TensorInfo, TensorProto
from tfmsgs.tensorflow.serving import ModelSpec, PredictionLog, PredictLog, PredictRequest

_FOLDER, _FILE = "assets.extra", "tf_serving_warmup_requests"
# With more requests, or with one of these kinds, TF Serving refuses to load the model.
_MAX_REQUESTS = 1000
_REFUSED_KINDS = ("session_run_log", "predict_streamed_log")

_Requests: TypeAlias = Iterable[Inputs | tuple[str, Inputs] | PredictionLog]


@public("tfmsgs.serving")
def write_warmup(
    saved_model: str | os.PathLike[str], requests: _Requests, *, signature: str = DEFAULT_SIGNATURE
) -> Path:
    """Write, or replace, the warm-up file in a SavedModel's folder, and return its path.

    A request is the inputs of `signature` as `Client.predict` takes them, a pair of another
    signature's name and its inputs, or a `PredictionLog`, which is written as it is. One bad
    request keeps the model from loading, so inputs that do not fit their signature, and logs of a
    kind that the server cannot replay, raise `EncodeError` and leave any earlier file as it was.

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
                elif request.log_type_case in _REFUSED_KINDS:
                    raise EncodeError(
                        f"TF Serving will not load a model with a {request.log_type_case}",
                        advice="it replays predict, classify, regress and multi_inference logs",
                    )
            writer.write(bytes(request))
    # A union as the type would fail the type checks of programs that use the Path.
    return cast("Path", path) if locations.is_url(path) else Path(path)


def _log(signatures: Mapping[str, SignatureDef], name: str, inputs: Inputs) -> PredictionLog:
    if name not in signatures:
        raise no_such("signature", name, signatures)
    signature = signatures[name]
    given = tensors(inputs, signature)
    if missing := signature.inputs.keys() - given.keys() - signature.defaults.keys():
        raise EncodeError(f"{name!r} also needs the inputs {sorted(missing)}")
    for key, tensor in given.items():
        if not _fits(tensor, wanted := signature.inputs[key]):
            raise EncodeError(f"input {key!r} is {_label(tensor)}, but should be {_label(wanted)}")
    request = PredictRequest(model_spec=ModelSpec(signature_name=name), inputs=given)
    return PredictionLog(predict_log=PredictLog(request=request))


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
