"""The names that TensorFlow, Keras, XLA and Serving give their files, and the type in each."""

from __future__ import annotations

import re

from tfmsgs.io._files import gzipped, locations

_TEXT_OR_NOT = r"(pb|pbtxt|pb\.txt|txt|textproto)"
_TYPES = {
    # Models
    "tensorflow.SavedModel": r"saved_model\.pb(txt)?",
    "tensorflow.MetaGraphDef": r".*\.meta",
    "tensorflow.CheckpointState": r"checkpoint",
    "tensorflow.FingerprintDef": r"fingerprint\.pb",
    "tensorflow.GraphDebugInfo": r"saved_model_debug_info\.pb",
    "third_party.tensorflow.python.keras.protobuf.SavedMetadata": r"keras_metadata\.pb",
    "tensorflow.OpList": r"ops\.pbtxt",
    "tensorflow.ApiDefs": r"api_def_.*\.pbtxt",
    "tensorflow.tensorrt.TRTEngineInstance": r"trt-serialized-engine\..*",
    "toco.TocoConversionLog": r"toco_log_(before|after)\.pb",
    # Logs
    "tensorflow.Event": r".*tfevents.*",
    "tensorflow.DebugEvent": r"tfdbg_events\..*",
    "tensorboard.projector.ProjectorConfig": r"projector_config\.pbtxt",
    "tensorflow.profiler.XSpace": r".*\.xplane\.pb",
    "tensorflow.tfprof.OpLogProto": r"tfprof_log",
    "tensorflow.TensorTracerReport": r"tensor_tracer_report\.report_pb(\..*)?",
    # tf.data
    "tensorflow.StructuredValue": r"dataset_spec\.pb",
    "tensorflow.data.experimental.SnapshotMetadataRecord": r"snapshot\.metadata",
    "tensorflow.data.experimental.DistributedSnapshotMetadata": r"snapshot\.metadata",
    "tensorflow.data.DatasetDef": r"dataset_def\.proto",
    "tensorflow.data.Update": r"journal_\d+",
    "tensorflow.TensorProto": r"\d+\.snapshot",
    # XLA
    "xla.HloProto": r".*\.(hlo|hlo_proto)\.pb",
    "xla.HloSnapshot": r".*\.hlo_snapshot\.pb",
    "xla.CompileOptionsProto": r"compile_options\.pb",
    "xla.PjRtTopologyDescriptionProto": r"topology\.pb",
    "xla.DebugOptions": r".*\.debug_options",
    "xla.HloModuleMetadataProto": r"module_\d+.*\.metadata\.textproto",
    "xla.HloModuleConfigProto": r"module_\d+.*\.config\.pbtxt",
    "xla.MemoryUsageReportProto": r".*-memory-usage-report\.pb",
    "xla.AutotuneResults": rf"(.*\.)?autotune_results\.{_TEXT_OR_NOT}",
    "stream_executor.GpuTargetConfigProto": r"(.*\.)?gpu_target_config\.pbtxt",
    # Serving, and data sets
    "tensorflow.serving.PredictionLog": r"tf_serving_warmup_requests",
    "tensorflow.serving.BatchingParameters": r"batching_params\.pbtxt",
    "tensorflow.metadata.v0.Schema": r"schema\.pbtxt",
    "tensorflow_datasets.DatasetInfo": r"dataset_info\.json",
    "tensorflow_datasets.Feature": r"features\.json",
}


def types_of(file_name: str) -> list[str]:
    """Return the full names of the types that a file of this name is meant to hold."""
    name = gzipped.plain_name(file_name).lower()
    return [type for type, pattern in _TYPES.items() if re.fullmatch(pattern, name, re.DOTALL)]


def may_be_empty(location: str) -> bool:
    """Whether a tool writes an empty message under this name. Any other has been cut short."""
    name = locations.split(location)[1].lower()
    return name == "projector_config.pbtxt" or name.endswith(".debug_options")
