"""A model's variables with some of their values replaced."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import EncodeError, suggestion
from tfmsgs.ext._arrays import as_array
from tfmsgs.io._checkpoint import data, names
from tfmsgs.io._checkpoint.index import VariableInfo
from tfmsgs.io._checkpoint.needs import Need, spelt
from tfmsgs.io._checkpoint.variables import OBJECT_GRAPH_KEY, Variables
from tfmsgs.io._weights.arrays import widened_type
from tfmsgs.tensorflow import DataType

_MOST_LISTED = 8


class NewWeights(Variables):
    """Each new value is checked at once, and read again when it is written."""

    def __init__(
        self, old: Variables, new: Mapping[str, object], needs: Mapping[str, Need]
    ) -> None:
        self._old, self._new = old, new
        self._info = dict(old.info)
        self._names = _names_by_key(old, new)
        self._streamed: dict[str, Variables] = {}
        for key, name in self._names.items():
            own = old.info[key]
            declared = needs[key].shape if key in needs else None
            need = Need(key, own.dtype, own.shape if declared is None else declared)
            if isinstance(new, Variables) and new.info[name].dtype == own.dtype:
                self._streamed[key], given = new, new.info[name]
            else:
                array = self[key]
                given = VariableInfo(own.dtype, array.shape, array.nbytes)
            if not need.is_met_by(given):
                raise self._misfit(key, f"has the shape {list(given.shape)}")
            self._info[key] = given

    @property
    def info(self) -> Mapping[str, VariableInfo]:
        return self._info

    def __getitem__(self, key: str) -> NDArray[Any]:
        if key not in self._names:
            return self._old[key]
        value, dtype = self._new[self._names[key]], self._old.info[key].dtype
        if hasattr(value, "dtype"):  # Python's own numbers and lists take the variable's
            value = self._of_own_type(key, as_array(value), dtype)
        try:
            return data.prepare(self._names[key], value, dtype)[0]
        except (TypeError, ValueError):
            raise self._misfit(key, "has values of another type") from None

    def _chunks(self, key: str) -> Iterator[NDArray[np.uint8]]:
        if key in self._streamed:
            return self._streamed[key]._chunks(self._names[key])
        if key in self._names:
            return (chunk.copy() for chunk in data.chunks_of(self[key]))
        return self._old._chunks(key)

    def _of_own_type(self, key: str, array: NDArray[Any], dtype: DataType) -> NDArray[Any]:
        own = data.element_type(dtype)
        if array.dtype.newbyteorder("=") == own or (own.hasobject and array.dtype.kind in "SUT"):
            return array
        if array.dtype != widened_type(own):
            raise self._misfit(key, f"is {array.dtype.name}")
        # npz, which lacks such types as bfloat16, holds them widened.
        narrow = array.astype(own)
        if not np.array_equal(narrow.astype(array.dtype), array, equal_nan=True):
            raise self._misfit(key, f"is {array.dtype.name} with values that {own.name} lacks")
        return narrow

    def _misfit(self, key: str, problem: str) -> EncodeError:
        has = f"the model has {spelt(self._old.info[key])}"
        return EncodeError(f"the weight {self._names[key]!r} {problem}", advice=has)


def _names_by_key(old: Variables, new: Mapping[str, object]) -> dict[str, str]:
    """Return what the new weights call each variable that they replace."""
    own_names = names.of_keys(old)
    keys = {name: key for key, name in own_names.items()} | {key: key for key in old}
    found: dict[str, str] = {}
    for name in new:
        if name == OBJECT_GRAPH_KEY:  # which is no weight, and stays the model's own
            continue
        if name not in keys:
            raise _unknown(name, sorted(own_names.values()), list(keys))
        if found.setdefault(keys[name], name) != name:
            raise EncodeError(f"{found[keys[name]]!r} and {name!r} are the same variable")
    return found


def _unknown(name: str, own_names: list[str], spellings: list[str]) -> EncodeError:
    rest = len(own_names) - _MOST_LISTED
    listed = ", ".join(map(repr, own_names[:_MOST_LISTED])) + f" and {rest:,} more" * (rest > 0)
    advice = filter(None, [f"it has {listed or 'none'}", suggestion(str(name), spellings)])
    return EncodeError(f"the model has no variable {name!r}", advice="; ".join(advice))
