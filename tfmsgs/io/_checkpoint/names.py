"""The names that variables had in their program, and which of them are an optimizer's."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._checkpoint import object_graph
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.io._checkpoint.object_graph import ATTRIBUTES, SLOT, VARIABLE_VALUE, path_of
from tfmsgs.io._checkpoint.sstable import CUT_SHORT
from tfmsgs.io._checkpoint.variables import OBJECT_GRAPH_KEY, Variables
from tfmsgs.io._files import locations

if TYPE_CHECKING:
    from tfmsgs.tensorflow import MetaGraphDef

# TensorFlow 1 names a slot after its variable and its optimizer; BERT's optimizer has its own way.
_OPTIMIZERS = (
    "Adadelta|Adafactor|Adagrad|AdagradDA|Adam|Adamax|AdaMax|AdamW|Ftrl|LAMB|LARSOptimizer|LazyAdam"
    "|Momentum|MomentumW|Nadam|ProximalAdagrad|RMSProp|RMSprop|SGD"
)
_SLOT_NAME = re.compile(rf"(?P<variable>.+)/(?:(?:{_OPTIMIZERS})(?:_\d+)?|adam_[mv])")
_ADAM_POWER = re.compile(r"(.*/)?beta[12]_power(_\d+)?")
# Keras under TensorFlow 1 puts the optimizer's name first.
_KERAS_SCOPE = rf"(?:.*/)?(?:{_OPTIMIZERS})(?:_\d+)?/"
_KERAS_SLOT_NAME = re.compile(
    rf"{_KERAS_SCOPE}(?P<variable>.+)/"
    r"(?:m|v|vhat|momentum|rms|mg|accumulator|linear|accum_grad|accum_var)(?:_\d+)?"
)
_KERAS_SETTING = re.compile(
    rf"{_KERAS_SCOPE}(?:iter|iterations|lr|learning_rate|decay|beta_1|beta_2|momentum|rho)"
)
_PART = re.compile(r"part_\d+\Z")
_MOST_SCOPES = 16


def of_keys(variables: Variables) -> dict[str, str]:
    """Return a different name for the key of each variable: its own, its path, or else the key."""
    own: dict[str, str] = {}
    if graph := object_graph.read(variables):
        own = {a.checkpoint_key: a.full_name for node in graph.nodes for a in node.attributes}
    keys = [key for key in variables if _is_variable(key)]
    choices = {key: filter(None, [own.get(key), path_of(key), key]) for key in keys}
    names: dict[str, str] = {}
    claims: defaultdict[str, list[str]] = defaultdict(list)
    pending = keys[::-1]
    while pending:
        key = pending.pop()
        names[key] = name = next(choices[key])
        claims[name].append(key)
        # A name that two claim goes to neither, unless it is the very key of one.
        if len(claims[name]) > 1:
            rivals = dict.fromkeys(claims[name][-2:])
            for rival in rivals:
                if names[rival] == name != rival:
                    names[rival] = ""
                    pending.append(rival)
    return names


def _is_variable(key: str) -> bool:
    """Tables, iterators and the state of Python objects are saved under other attributes."""
    _, mark, attribute = key.partition(ATTRIBUTES)
    return attribute == VARIABLE_VALUE if mark else key != OBJECT_GRAPH_KEY


def optimizer_keys(variables: Variables) -> set[str]:
    """Return the keys of the state of optimizers. In doubt, a key is taken for the model's."""
    graph = object_graph.read(variables)
    if graph is None:
        found = {key for key in variables if SLOT in key} | set(_tf1_state(variables.info))
        return found and found - _model_variables(getattr(variables, "prefix", None))
    listed, held = (
        {a.checkpoint_key for n in numbers for a in graph.nodes[n].attributes}
        & variables.info.keys()
        for numbers in object_graph.optimizer_state(graph.nodes)
    )
    # Of the rest, only numbers such as the learning rate are sure to be no weights.
    return listed | {key for key in held if not variables.info[key].shape}


def _tf1_state(info: Mapping[str, VariableInfo]) -> Iterator[str]:
    """Yield the slots, each of which has the shape of its variable, and the optimizers' numbers."""
    has_slots = False
    for key, own in info.items():
        if slot := _SLOT_NAME.fullmatch(key) or _KERAS_SLOT_NAME.fullmatch(key):
            # The scope in which the optimizer was called comes first, as in "train/w/Adam".
            parts = slot["variable"].split("/", _MOST_SCOPES)
            named = (info.get("/".join(parts[start:])) for start in range(len(parts)))
            is_slot = any(variable and variable.shape == own.shape for variable in named)
            if not is_slot and _PART.search(slot["variable"]):
                # Under such a scope TensorFlow garbles the name of a partitioned variable's slot.
                starts = (info.get("/".join(parts[:end])) for end in range(1, len(parts)))
                is_slot = any(variable and variable.slices for variable in starts)
            if is_slot:
                has_slots = True
                yield key
    for key, own in info.items():
        is_number = _KERAS_SETTING.fullmatch(key) or _ADAM_POWER.fullmatch(key)
        if has_slots and is_number and not own.shape:
            yield key


def meta_graph_beside(prefix: str) -> MetaGraphDef | None:
    """Return the graph that TensorFlow 1 saves with a checkpoint, in binary or as text."""
    if not locations.exists(location := locations.with_ending(prefix, ".meta")):
        return None
    from tfmsgs.io._messages.message_files import load
    from tfmsgs.tensorflow import MetaGraphDef

    is_text = re.match(rb"\s*(meta_info_def|graph_def)\b", locations.read_range(location, 0, 64))
    meta_graph = load(location, MetaGraphDef, format="text" if is_text else "binary")
    if not meta_graph.graph_def.node:
        raise DecodeError("holds no graph", source=location, advice=CUT_SHORT)
    return meta_graph


def _model_variables(prefix: str | None) -> set[str]:
    """Return what the meta graph beside a checkpoint calls weights, whatever their names."""
    if prefix is None or (meta_graph := meta_graph_beside(prefix)) is None:
        return set()
    # Keras marks its optimizers' variables as trainable, so only TensorFlow's own slots tell.
    names = (
        variable.save_slice_info_def.full_name or variable.variable_name.partition(":")[0]
        for collection in ("trainable_variables", "model_variables")
        for variable in meta_graph.variables(collection)
    )
    return {name for name in names if not re.match(_KERAS_SCOPE, name)}
