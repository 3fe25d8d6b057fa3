"""A model's inputs from arguments and files, and its outputs as JSON.

As in TF Serving's REST API, `{"b64": "..."}` stands for bytes that are not text.
"""

from __future__ import annotations

import base64
import io
import json
import zipfile
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._files import Content, locations
from tfmsgs.io._weights import widened_type

_NUMPY_FILES = (b"\x93NUMPY", b"PK\x03\x04")


def read_inputs(arguments: Iterable[str]) -> dict[str, Any]:
    """Each argument is `NAME=JSON`, `NAME=@FILE`, or a file of inputs by name."""
    inputs: dict[str, Any] = {}
    for argument in arguments:
        name, _, value = argument.partition("=")
        if _is_file(argument):
            found = _named_values(argument)
        elif value.startswith("@"):
            found = {name: _value(Content(value[1:]))}
        else:
            found = {name: _from_json(value, f"the value of {name!r}")}
        if twice := found.keys() & inputs.keys():
            raise DecodeError(f"the input {min(twice)!r} is given twice")
        inputs |= found
    return inputs


def files_of(arguments: Iterable[str]) -> list[str]:
    """Return the files that `read_inputs` reads."""
    values = (f"@{each}" if _is_file(each) else each.partition("=")[2] for each in arguments)
    return [value[1:] for value in values if value.startswith("@")]


def _is_file(argument: str) -> bool:
    return "=" not in argument or locations.is_url(argument) or locations.exists(argument)


def _named_values(location: str) -> dict[str, Any]:
    content = Content(location)
    values = _value(content)
    if not isinstance(values, dict):
        raise DecodeError(
            "does not name its inputs", source=content.name, advice=f"give it as NAME=@{location}"
        )
    if list(values) == ["inputs"] and isinstance(values["inputs"], dict):  # a REST request
        values = values["inputs"]
    return dict(values)


def _value(content: Content) -> Any:
    data = content.read()
    if not data.startswith(_NUMPY_FILES):
        return _from_json(data, content.name)
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DecodeError(f"numpy cannot read it: {error}", source=content.name) from None


def _from_json(text: str | bytes, name: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON: {error.msg}"
        raise DecodeError(problem, source=name, line=error.lineno, column=error.colno) from None
    except (ValueError, RecursionError) as error:
        raise DecodeError(f"is not valid JSON: {error}", source=name) from None


def _object(pairs: list[tuple[str, Any]]) -> Any:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key!r} is given twice")
        members[key] = value
    if list(members) == ["b64"] and isinstance(members["b64"], str):
        return base64.b64decode(members["b64"], validate=True)
    return members


def to_json(outputs: Iterable[tuple[str, NDArray[Any]]]) -> str:
    """Return nested lists by name. A complex number is a pair, and NaN is bare, as in REST."""
    return json.dumps({name: _lists(array) for name, array in outputs})


def _lists(array: NDArray[Any]) -> Any:
    if array.dtype == object:
        return np.asarray(np.frompyfunc(_string, 1, 1)(array), object).tolist()
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], -1)
    array = array.astype(widened_type(array.dtype), copy=False)
    if array.dtype == np.float32:  # the shortest digits that give the same float32: 0.1
        array = array.astype(str).astype(float)
    return array.tolist()


def _string(data: bytes) -> str | dict[str, str]:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"b64": base64.b64encode(data).decode()}
