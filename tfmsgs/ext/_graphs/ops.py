"""The ops that TensorFlow has, and what each gives.

`ops.txt` has a line for each op of TensorFlow 2.22: its name, then each output as `name:T=1`.
`T` is the attr that holds the dtype, and `1` the dtype without that attr; either may be absent.
`N*` before them names the attr that counts a list of outputs, and `*Tout` one that lists dtypes.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping
from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

from tfmsgs.ext import shapes
from tfmsgs.tensorflow import AttrValue, DataType, NodeDef

if TYPE_CHECKING:
    from tfmsgs.tensorflow import TensorInfo

_MOST_OUTPUTS = 2**16


class TensorType(NamedTuple):
    """Each is `None` where the graph does not tell."""

    dtype: DataType | None
    shape: shapes.Shape | None


class _Run(NamedTuple):
    """One named output of an op, which may be a list of tensors."""

    name: str
    length: int
    dtypes: list[DataType]
    """One for each tensor, or one for all."""


@functools.cache
def known() -> Mapping[str, str]:
    """Return the outputs of each op, as the table spells them."""
    lines = resources.files(__package__).joinpath("ops.txt").read_text("ascii").splitlines()
    return {name: outputs for name, _, outputs in (line.partition(" ") for line in lines)}


def port_of(tensor: str, node: NodeDef | None) -> int:
    """Return which output of a node is `node:1`, or in a function `node:name:1`."""
    _, *parts = tensor.split(":")
    index = int(parts[-1]) if parts and parts[-1].isdecimal() and len(parts[-1]) < 10 else 0
    if node is not None and len(parts) > 1 and " " in known().get(node.op, ""):
        runs = itertools.takewhile(lambda run: run.name != parts[0], _runs(node))
        index += sum(run.length for run in runs)
    return index


def output_count(node: NodeDef) -> int | None:
    return sum(run.length for run in _runs(node)) if node.op in known() else None


def output_type(node: NodeDef, number: int) -> TensorType:
    return TensorType(_dtype(node, number), _shape(node, number))


def signature_type(info: TensorInfo) -> TensorType:
    """Return the type of a signature's input or output. A composite has it in its type spec."""
    dtype = info.dtype or None
    shape = shapes.to_tuple(info.tensor_shape) if info.has_field("tensor_shape") else None
    composite = info.composite_tensor
    if composite is not None and (state := composite.type_spec.type_state.tuple_value) is not None:
        # The states of ragged and sparse tensors both start with a shape and a dtype.
        for value in reversed(state.values[:2]):
            dtype = value.tensor_dtype_value or dtype
            if value.tensor_shape_value is not None:
                shape = shapes.to_tuple(value.tensor_shape_value)
    return TensorType(dtype, shape)


def _dtype(node: NodeDef, number: int) -> DataType | None:
    for run in _runs(node):
        if number < run.length:
            return run.dtypes[min(number, len(run.dtypes) - 1)] or None
        number -= run.length
    return None


def _shape(node: NodeDef, number: int) -> shapes.Shape | None:
    recorded = _attr(node, "_output_shapes").list
    if recorded is not None and number < len(recorded.shape):
        return shapes.to_tuple(recorded.shape[number])
    if node.op == "Const" and (tensor := _attr(node, "value").tensor) is not None:
        return shapes.to_tuple(tensor.tensor_shape)
    is_declared = node.op in ("Placeholder", "PlaceholderWithDefault", "VariableV2", "EnsureShape")
    declared = _attr(node, "shape").shape if is_declared else None
    return None if declared is None else shapes.to_tuple(declared)


def _runs(node: NodeDef) -> Iterator[_Run]:
    for output in known().get(node.op, "").split():
        name, _, kind = output.partition(":")
        if kind.startswith("*"):
            listed = _attr(node, kind[1:]).list
            dtypes = [] if listed is None else listed.type
            yield _Run(name, len(dtypes), dtypes)
        else:
            counter, _, kind = kind.rpartition("*")
            attr, _, default = kind.partition("=")
            length = min(max(_attr(node, counter).i or 0, 0), _MOST_OUTPUTS) if counter else 1
            yield _Run(name, length, [_attr(node, attr).type or DataType(int(default or 0))])


def _attr(node: NodeDef, name: str) -> AttrValue:
    return node.attr[name] if name in node.attr else AttrValue()
