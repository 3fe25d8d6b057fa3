"""Named arrays that are read on demand: what checkpoints and the other weight files share."""

from __future__ import annotations

import abc
import math
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from tfmsgs.ext.dtypes import dtype_name
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.tensorflow import DataType

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"


class Variables(Mapping[str, "NDArray[Any]"]):
    """A mapping whose dtypes and shapes are known before any value is read."""

    @property
    @abc.abstractmethod
    def info(self) -> Mapping[str, VariableInfo]:
        """Each variable's `dtype`, `shape`, `nbytes` and `slices`, known without reading data."""

    def __len__(self) -> int:
        return len(self.info)

    def __iter__(self) -> Iterator[str]:
        return iter(self.info)

    def __contains__(self, name: object) -> bool:
        return name in self.info

    def __repr__(self) -> str:
        return f"<{self._extent()}>"

    def _repr_html_(self) -> str:
        from tfmsgs.io._display import html_table

        rows = ((name, dtype_name(i.dtype), list(i.shape)) for name, i in self.info.items())
        return html_table(self._title(), ["name", "dtype", "shape"], rows, len(self))

    def _title(self) -> str:
        return self._extent()

    def _extent(self) -> str:
        values = sum(math.prod(info.shape) for info in self.info.values())
        return f"{len(self):,} variable{'s' * (len(self) != 1)}, {values:,} values"

    def _chunks(self, name: str) -> Iterator[NDArray[np.uint8]]:
        """Yield the bytes of a variable of numbers, as `data.chunks_of` cuts them.

        The next chunk may overwrite the last, and damage may only show after the last.
        """
        from tfmsgs.io._checkpoint import data

        return data.chunks_of(self[name])

    def _dtype_name(self, name: str) -> str:
        return dtype_name(self.info[name].dtype)

    def _string(self, name: str) -> bytes | None:
        """Return a scalar string, where that is possible without importing numpy."""
        return None


class Selection(Variables):
    """Some of the variables of a source, under new names, and some strings besides."""

    def __init__(
        self, source: Variables, keys: Mapping[str, str], strings: Mapping[str, bytes] | None = None
    ) -> None:
        self._source = source
        self._keys = keys
        self._strings = strings or {}
        known = source.info
        self._info = {name: known[key] for name, key in keys.items()}
        for name, string in self._strings.items():
            self._info[name] = VariableInfo(DataType.DT_STRING, (), len(string))

    @property
    def info(self) -> Mapping[str, VariableInfo]:
        return MappingProxyType(self._info)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in self._strings:
            import numpy as np

            return np.array(self._strings[name], object)
        return self._source[self._keys[name]]

    def _chunks(self, name: str) -> Iterator[NDArray[np.uint8]]:
        return self._source._chunks(self._keys[name])

    def _dtype_name(self, name: str) -> str:
        return "string" if name in self._strings else self._source._dtype_name(self._keys[name])


def chunks(variables: Variables, name: str) -> Iterator[NDArray[np.uint8]]:
    """Yield the bytes of a variable of numbers, a few at a time. Each may overwrite the last."""
    return variables._chunks(name)


def type_name(variables: Variables, name: str) -> str:
    """Return a variable's dtype, in its file's own words where TensorFlow has no such type."""
    return variables._dtype_name(name)
