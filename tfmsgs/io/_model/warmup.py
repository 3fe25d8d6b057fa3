"""The signatures that warm-up requests name. One that is gone keeps TF Serving from loading."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError, EncodeError

if TYPE_CHECKING:
    from tfmsgs.tensorflow import SavedModel
    from tfmsgs.tensorflow.serving import ModelSpec, PredictionLog

NAME = "assets.extra/tf_serving_warmup_requests"
_DEFAULT = "serving_default"
_ADVICE = "delete it, and write another with write_warmup"


def damage(location: str, message: SavedModel) -> Iterator[DecodeError]:
    known = {name for each in message.meta_graphs for name in each.signature_def}
    names = {spec.signature_name or _DEFAULT for log in _read(location) for spec in _specs(log)}
    for name in sorted(names - known):
        problem = f"calls the signature {name!r}, which the model lacks"
        yield DecodeError(problem, source=location, advice=_ADVICE)


def renamed(location: str, old_names: Mapping[str, str]) -> bytes | None:
    """Return the file with the signatures' new names, or None if it can stay as it is."""
    from tfmsgs.io._records.framing import framed

    logs, is_changed = list(_read(location)), False
    new_names = {old: new for new, old in old_names.items()}
    for spec in (spec for log in logs for spec in _specs(log)):
        if (old := spec.signature_name or _DEFAULT) not in new_names:
            problem = f"calls the signature {old!r}, which would be dropped"
            raise EncodeError(problem, source=location, advice=_ADVICE)
        if old_names.get(old) != old:
            spec.signature_name, is_changed = new_names[old], True
    return b"".join(framed(bytes(log)) for log in logs) if is_changed else None


def _read(location: str) -> Iterator[PredictionLog]:
    from tfmsgs.io._records.tfrecord import read_records
    from tfmsgs.tensorflow.serving import PredictionLog

    return read_records(location, PredictionLog)


def _specs(log: PredictionLog) -> Iterator[ModelSpec]:
    if call := log.predict_log or log.classify_log or log.regress_log:
        yield call.request.model_spec
    elif log.multi_inference_log:
        yield from (task.model_spec for task in log.multi_inference_log.request.tasks)
    elif log.predict_streamed_log:
        yield from (request.model_spec for request in log.predict_streamed_log.request)
