"""The types that files usually hold, and what marks a true message of each.

The binary format carries no type, and foreign bytes often parse. So a type is believed only if the
message also has what every real one has, such as an op on each node.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tfmsgs._runtime.binary import codec
from tfmsgs.ext.dtypes import dtype_name

if TYPE_CHECKING:
    from tfmsgs import Message, tensorflow, xla
    from tfmsgs.tensorflow import profiler, serving
    from tfmsgs.xla.autotuner import AutotuneEntry

T = TypeVar("T")

_WORD = re.compile(r"[A-Za-z_][\w.>-]*", re.ASCII)
_NODE_NAME = re.compile(r"[\w.][\w./>-]*", re.ASCII)
_ITEMS_CHECKED = 5
_MOST_AXES = 254
# Fields of the usual types that other messages have too.
COMMONPLACE = frozenset(
    {
        *("allowed_batch_sizes", "device_filters", "experimental", "graph_options", "uuid"),
        *("intra_op_parallelism_threads", "isolate_session_state", "model_checkpoint_path"),
        *("share_cluster_devices_in_session", "version", "name", "id", "type"),
    }
)


def has_a_telling_field(message: Message) -> bool:
    return any(field.name not in COMMONPLACE for field, _ in codec.set_fields(message))


def _each(items: Iterable[T], holds: Callable[[T], object]) -> bool:
    """Whether there are items, and the first few all pass."""
    first = list(islice(items, _ITEMS_CHECKED))
    return bool(first) and all(map(holds, first))


def _node(node: tensorflow.NodeDef) -> object:
    return _NODE_NAME.fullmatch(node.name) and _WORD.fullmatch(node.op)


def _graph(graph: tensorflow.GraphDef) -> bool:
    if graph.node:  # a map of strings reads as nodes too, but they have only a name and an op
        has_more = graph.has_field("versions") or any(n.attr or n.input for n in graph.node)
        return has_more and _each(graph.node, _node)
    return _each(graph.library.function, lambda function: _each(function.node_def, _node))


def _meta_graph(meta_graph: tensorflow.MetaGraphDef) -> bool:
    return _graph(meta_graph.graph_def) or _each(
        meta_graph.signature_def.values(),
        lambda signature: _each(signature.outputs.values(), lambda tensor: tensor.dtype.name),
    )


def _module(module: xla.HloModuleProto) -> bool:
    return _each(
        module.computations,
        lambda each: _each(each.instructions, lambda step: _WORD.fullmatch(step.opcode)),
    )


def _tried(result: xla.AutotuneResult) -> object:
    return result.key_case and (result.has_field("run_time") or result.has_field("failure"))


def _tuned(entry: AutotuneEntry) -> object:
    target = entry.key.target
    return target.device and target.hlo_fingerprint and entry.value.optimal_config.backend


def _tensor(tensor: tensorflow.TensorProto) -> bool:
    """Many messages start with a dtype and a shape, so the values must suit them."""
    fields = [field for field, _ in tensor.list_fields()]
    if [field.name for field in fields[:2]] != ["dtype", "tensor_shape"] or len(fields) != 3:
        return False
    if not tensor.tensor_content or tensor.dtype.name == "DT_STRING":
        return fields[2].repeated or bool(tensor.tensor_content)
    bits = re.search(r"\d+", dtype_name(tensor.dtype))
    count = math.prod(dimension.size for dimension in tensor.tensor_shape.dim[:_MOST_AXES])
    return bool(len(tensor.tensor_content) == count * max(int(bits[0]) // 8 if bits else 1, 1))


def _features(features: tensorflow.Features) -> bool:
    return any(feature.kind_case for feature in features.feature.values())


def _cluster(cluster: tensorflow.ClusterDef) -> bool:
    return _each(
        cluster.job, lambda job: job.name and _each(job.tasks.values(), lambda task: ":" in task)
    )


def _run(run: tensorflow.RunMetadata) -> bool:
    return _each(run.partition_graphs, _graph) or _each(
        run.step_stats.dev_stats, lambda device: device.device.startswith("/") and device.node_stats
    )


def _profile(space: profiler.XSpace) -> bool:
    return _each(space.planes, lambda plane: plane.name) and any(
        plane.name.startswith("/") and (plane.event_metadata or plane.stat_metadata)
        for plane in space.planes
    )


def _request(request: serving.PredictRequest) -> object:
    return request.model_spec.name and any(map(_tensor, request.inputs.values()))


def _prediction_log(log: serving.PredictionLog) -> object:
    if log.predict_log is not None:
        return any(map(_tensor, log.predict_log.request.inputs.values()))
    call = log.classify_log or log.regress_log or log.multi_inference_log
    examples = call.request.input.kind if call else None
    return examples and any(_features(example.features) for example in examples.examples)


def _event(event: tensorflow.Event) -> object:
    return event.what_case and (
        1e8 < event.wall_time < 1e10 or (event.file_version or "")[:6] == "brain."
    )


# Without a check, only the file's name or the field names of text and JSON can tell.
_Checks: TypeAlias = dict[str, Callable[[Any], object] | None]

_OF_RECORDS: _Checks = {
    "tensorflow.Example": lambda example: _features(example.features),
    "tensorflow.SequenceExample": lambda example: any(
        feature.kind_case
        for steps in example.feature_lists.feature_list.values()
        for feature in steps.feature
    ),
    "tensorflow.Event": _event,
    "tensorflow.serving.PredictionLog": _prediction_log,
    "tensorflow.TensorProto": _tensor,
}
_OF_FILES: _Checks = {
    "tensorflow.GraphDef": _graph,
    "tensorflow.SavedModel": lambda model: _each(model.meta_graphs, _meta_graph),
    "tensorflow.MetaGraphDef": _meta_graph,
    "tensorflow.profiler.XSpace": _profile,
    "xla.HloProto": lambda proto: _module(proto.hlo_module),
    "xla.HloModuleProto": _module,
    "xla.AutotuningLog": lambda log: any(map(_tried, log.results)),
    "xla.AutotuneResults": lambda cache: _each(
        cache.results, lambda entry: entry.device and entry.hlo and entry.result.key_case
    ),
    "xla.AutotuningLogs": lambda logs: _each(logs.logs, lambda log: any(map(_tried, log.results))),
    "xla.autotuner.AutotuneCache": lambda cache: _each(cache.entries, _tuned),
    "xla.autotuner.AutotuneEntry": _tuned,
    "xla.AutotuneResult": None,
    "xla.HloSnapshot": lambda snapshot: _module(snapshot.hlo.hlo_module),
    "xla.HloUnoptimizedSnapshot": lambda s: _module(s.hlo_module) and s.partitions,
    "tensorflow.RunMetadata": _run,
    "tensorflow.ClusterDef": _cluster,
    "tensorflow.ConfigProto": None,
    "tensorflow.CheckpointState": None,
    "tensorflow.FingerprintDef": None,
    "tensorflow.serving.PredictRequest": _request,
    "tensorflow.serving.PredictResponse": lambda r: any(map(_tensor, r.outputs.values())),
    "tensorflow.serving.ModelServerConfig": None,
    "tensorflow.serving.BatchingParameters": None,
    "tensorflow.serving.MonitoringConfig": None,
    "tensorflow.serving.PlatformConfigMap": None,
    "tensorflow.serving.SSLConfig": None,
    "tensorboard.projector.ProjectorConfig": None,
}
CHECKS = _OF_FILES | _OF_RECORDS

# The likeliest come first, as a clear match spares the import of the rest.
IN_A_FILE = (*_OF_FILES, *_OF_RECORDS)
IN_RECORDS = (*_OF_RECORDS, *_OF_FILES)
