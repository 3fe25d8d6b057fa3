"""The comments in proto/, for all that the most used types reach."""

import re

import pytest

from tfmsgs._codegen.schema import descriptors as d

pytestmark = pytest.mark.once

MAIN_TYPES = [
    "tensorflow.CheckpointState",
    "tensorflow.CondContextDef",
    "tensorflow.ConfigProto",
    "tensorflow.Event",
    "tensorflow.Example",
    "tensorflow.GraphTransferInfo",
    "tensorflow.RunMetadata",
    "tensorflow.RunOptions",
    "tensorflow.SavedModel",
    "tensorflow.SequenceExample",
    "tensorflow.profiler.XSpace",
    "tensorflow.serving.BatchingParameters",
    "tensorflow.serving.ModelServerConfig",
    "tensorflow.serving.PredictionLog",
    "xla.AutotuneResults",
    "xla.AutotuningLog",
    "xla.HloProto",
]
FILLER = {"a", "an", "the", "of", "for", "its", "this", "is", "in"}


def reachable(schema):
    names = list(MAIN_TYPES)
    for name in names:  # grows as it goes
        for field, _ in d.references(schema.types[name].definition):
            held = field.type_name[1:]
            if held in schema.types and held not in names and held != "xla.DebugOptions":
                names.append(held)
    return {name: schema.types[name].definition for name in names}


def words(text):
    return set(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


def test_nearly_all_that_the_main_types_reach_is_described(committed):
    types = reachable(committed)
    messages = {name: kind for name, kind in types.items() if isinstance(kind, d.Message)}
    fields = [f"{name}.{field.name}" for name, kind in messages.items() for field in kind.field]
    assert len(fields) > 1300
    for names in fields, messages, types.keys() - messages:
        lacking = [name for name in names if name not in committed.comments]
        assert len(lacking) <= 0.05 * len(names), lacking


def test_no_description_only_repeats_the_name(committed):
    echoes = [
        name
        for name, text in committed.comments.items()
        if words(text) - FILLER <= words(name.rpartition(".")[2])
    ]
    assert echoes == []
