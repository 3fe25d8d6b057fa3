"""The functions of tfmsgs.ext that become methods of generated classes.

Each table maps a full proto name to `{method: "module.function"}`. A method's function takes the
message first, and a class method's takes the class.

Two limits come from mypy. It loses a type variable in a class method, so each serves one class. It
takes an enum's class method for a member, so there the function does not get the class.
"""

_CONTEXTS = ("tensorflow.CondContextDef", "tensorflow.WhileContextDef")
# TensorBoard has its own copies of these.
_SHAPES = ("tensorflow.TensorShapeProto", "tensorboard.TensorShapeProto")
_TENSORS = ("tensorflow.TensorProto", "tensorboard.TensorProto")

METHODS: dict[str, dict[str, str]] = {
    **{
        name: {"walk": "control_flow.walk", "validate": "control_flow.validate"}
        for name in _CONTEXTS
    },
    **{name: {"to_tuple": "shapes.to_tuple"} for name in _SHAPES},
    **{name: {"to_numpy": "tensors.to_numpy"} for name in _TENSORS},
    "google.protobuf.Any": {"unpack": "anys.unpack"},
    "google.protobuf.FieldMask": {
        "check": "field_masks.check",
        "select": "field_masks.select",
        "apply": "field_masks.apply",
    },
    "google.protobuf.Duration": {"to_timedelta": "times.to_timedelta"},
    "google.protobuf.Timestamp": {"to_datetime": "times.to_datetime"},
    "tensorboard.DataType": {"to_numpy": "dtypes.to_numpy"},
    "tensorflow.AttrValue": {"to_python": "attrs.to_python"},
    "tensorflow.DataType": {"to_numpy": "dtypes.to_numpy"},
    "tensorflow.Example": {"to_features": "features.example_to_features"},
    "tensorflow.Feature": {"to_python": "features.to_python"},
    "tensorflow.GraphDef": {
        "op_counts": "graphs.op_counts",
        "inputs": "graphs.inputs",
        "outputs": "graphs.outputs",
        "constants": "graphs.constants",
        "subgraph": "graphs.subgraph",
    },
    "tensorflow.GraphTransferGraphInputNodeInfo": {"check": "graph_transfer.check"},
    "tensorflow.MetaGraphDef": {
        "collection": "meta_graphs.collection",
        "cond_contexts": "meta_graphs.cond_contexts",
        "while_contexts": "meta_graphs.while_contexts",
        "variables": "meta_graphs.variables",
    },
    "tensorflow.SequenceExample": {"to_features": "features.sequence_to_features"},
    "tensorflow.profiler.XPlane": {"events": "profiles.plane_events"},
    "tensorflow.profiler.XSpace": {
        "events": "profiles.events",
        "op_times": "profiles.op_times",
        "to_chrome_trace": "profiles.to_chrome_trace",
    },
    "xla.AutotuneResult": {"explain": "autotuning.explain"},
    "xla.AutotuneResult.FailureResult": {"explain": "autotuning.explain_failure"},
    "xla.AutotuneResults": {
        "best": "autotuning.cache_best",
        "failures": "autotuning.cache_failures",
    },
    "xla.AutotuningLog": {
        "best": "autotuning.best",
        "failures": "autotuning.failures",
        "xla_choice": "autotuning.xla_choice",
    },
    "xla.HloInstructionProto": {"to_hlo_text": "hlo.instruction_text"},
    "xla.HloModuleProto": {
        "opcode_counts": "hlo.opcode_counts",
        "to_hlo_text": "hlo.module_text",
    },
    "xla.HloProto": {
        "opcode_counts": "hlo.proto_opcode_counts",
        "to_hlo_text": "hlo.proto_text",
        "memory": "hlo.memory",
    },
    "xla.LiteralProto": {"to_numpy": "literals.to_numpy"},
    "xla.PaddingConfig": {
        "to_triples": "padding.to_triples",
        "padded_shape": "padding.padded_shape",
        "apply": "padding.apply",
    },
    "xla.PrimitiveType": {"to_numpy": "dtypes.primitive_type_to_numpy"},
    "xla.ShapeProto": {"to_tuple": "shapes.xla_to_tuple", "to_hlo_text": "hlo.shape_text"},
}

CLASS_METHODS: dict[str, dict[str, str]] = {
    "google.protobuf.Any": {"pack": "anys.pack"},
    "google.protobuf.FieldMask": {"between": "field_masks.between"},
    "google.protobuf.Duration": {"from_timedelta": "times.from_timedelta"},
    "google.protobuf.Timestamp": {"from_datetime": "times.from_datetime"},
    "tensorflow.AttrValue": {"from_python": "attrs.from_python"},
    "tensorflow.DataType": {"from_numpy": "dtypes.data_type"},
    "tensorflow.Example": {"from_features": "features.example_from_features"},
    "tensorflow.Feature": {"from_python": "features.from_python"},
    "tensorflow.GraphTransferGraphInputNodeInfo": {"from_numpy": "graph_transfer.from_numpy"},
    "tensorflow.SequenceExample": {"from_features": "features.sequence_from_features"},
    "tensorflow.TensorProto": {"from_numpy": "tensors.from_numpy"},
    "tensorflow.TensorShapeProto": {"from_tuple": "shapes.from_tuple"},
    "xla.AutotuneResults": {"combine": "autotuning.combine"},
    "xla.autotuner.AutotuneCache": {"combine": "autotuning.combine_entries"},
    "xla.LiteralProto": {"from_numpy": "literals.from_numpy"},
    "xla.PaddingConfig": {"from_triples": "padding.from_triples"},
    "xla.PrimitiveType": {"from_numpy": "dtypes.primitive_type"},
    "xla.ShapeProto": {"from_tuple": "shapes.xla_from_tuple"},
}
