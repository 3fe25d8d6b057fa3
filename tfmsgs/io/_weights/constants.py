"""The constants of a frozen graph, as weights."""

from __future__ import annotations

import contextlib
import math
from typing import Any

from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError, located
from tfmsgs.ext import dtypes
from tfmsgs.io._checkpoint.index import VariableInfo, known_shape
from tfmsgs.io._weights import arrays
from tfmsgs.tensorflow import GraphDef


class Constants(arrays.Listed):
    """The tensors of a graph's `Const` nodes. Those in a function go by `function/node`."""

    def __init__(self, graph: GraphDef, name: str) -> None:
        super().__init__()
        self._name = name
        with located(name):
            self._tensors = graph.constants()
            for function in graph.library.function:
                for key, tensor in GraphDef(node=function.node_def).constants().items():
                    path = f"{function.signature.name}/{key}"
                    if self._tensors.setdefault(path, tensor) is not tensor:
                        raise DecodeError(f"has two constants named {path!r}")
        for key, tensor in self._tensors.items():
            with located(name, f"constant {key!r}"):
                shape = known_shape(tensor.tensor_shape)
            size = 0
            with contextlib.suppress(DecodeError):  # a resource or a variant
                size = math.prod(shape) * dtypes.numpy_dtype(tensor.dtype).itemsize
            self._info[key] = VariableInfo(tensor.dtype, shape, size)

    def __getitem__(self, name: str) -> NDArray[Any]:
        with located(self._name, f"constant {name!r}"):
            return self._tensors[name].to_numpy(copy=False)
