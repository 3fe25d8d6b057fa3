"""Every TensorFlow, XLA, TF Serving and TensorBoard protobuf message as a typed dataclass.

The classes live in packages named after their proto package, such as `tfmsgs.tensorflow`
and `tfmsgs.xla`. This module holds what works on any of them.

PYTEST_DONT_REWRITE: pytest would warn if a program imported this before our plug-in.
"""

import importlib
import sys
from typing import TYPE_CHECKING

__version__ = "0.3.0"

__all__ = [
    "CODEC",
    "SIZE_DELIMITED",
    "Casing",
    "ConvertingField",
    "DecodeError",
    "Difference",
    "DurationField",
    "EncodeError",
    "Enum",
    "EnumInfo",
    "Error",
    "Extension",
    "Extensions",
    "FieldInfo",
    "IgnoreUnknown",
    "LazyMethod",
    "Message",
    "MessageField",
    "MessageInfo",
    "MethodInfo",
    "NanoDatetime",
    "NanoTimedelta",
    "Options",
    "ServiceBase",
    "ServiceInfo",
    "ServiceStub",
    "TimestampField",
    "UnknownTypeError",
    "describe",
    "diff",
    "enum",
    "field",
    "find",
    "from_arrow",
    "json_schema",
    "lazy_exports",
    "load",
    "message",
    "register",
    "register_extensions",
    "replace",
    "save",
    "to_arrow",
]

if TYPE_CHECKING:
    from collections.abc import Callable

    from betterproto import SIZE_DELIMITED

    from tfmsgs import io as io
    from tfmsgs import serving as serving
    from tfmsgs._runtime.binary.codec import CODEC
    from tfmsgs._runtime.copies import replace
    from tfmsgs._runtime.declare import (
        ConvertingField,
        DurationField,
        MessageField,
        TimestampField,
        enum,
        field,
        message,
    )
    from tfmsgs._runtime.diff import Difference, diff
    from tfmsgs._runtime.enums import Enum, EnumInfo
    from tfmsgs._runtime.errors import DecodeError, EncodeError, Error, UnknownTypeError
    from tfmsgs._runtime.extension_registry import register_extensions
    from tfmsgs._runtime.extensions import Extension, Extensions
    from tfmsgs._runtime.fields import FieldInfo, MessageInfo, describe
    from tfmsgs._runtime.interop.arrow import from_arrow, to_arrow
    from tfmsgs._runtime.interop.ignore_unknown import IgnoreUnknown
    from tfmsgs._runtime.interop.json_schema import json_schema
    from tfmsgs._runtime.lazy import LazyMethod, lazy_exports
    from tfmsgs._runtime.message import Message
    from tfmsgs._runtime.options import Options
    from tfmsgs._runtime.registry import find, register
    from tfmsgs._runtime.services.info import MethodInfo, ServiceInfo
    from tfmsgs._runtime.services.server import ServiceBase
    from tfmsgs._runtime.services.stub import ServiceStub
    from tfmsgs._runtime.times import NanoDatetime, NanoTimedelta
    from tfmsgs.io._messages.message_files import load, save

    class Casing:
        """The spellings of keys in JSON and dicts. It is betterproto's, which pyright misreads."""

        CAMEL: Callable[[str], str]
        SNAKE: Callable[[str], str]

else:
    # Nothing loads before it is used: the generator must run while its output is broken.
    _HOMES = {
        "betterproto": ["SIZE_DELIMITED", "Casing"],
        "._runtime.binary.codec": ["CODEC"],
        "._runtime.copies": ["replace"],
        "._runtime.declare": [
            *("ConvertingField", "DurationField", "MessageField", "TimestampField"),
            *("enum", "field", "message"),
        ],
        "._runtime.diff": ["Difference", "diff"],
        "._runtime.enums": ["Enum", "EnumInfo", "_restore_enum"],
        "._runtime.errors": ["DecodeError", "EncodeError", "Error", "UnknownTypeError"],
        "._runtime.extension_registry": ["register_extensions"],
        "._runtime.extensions": ["Extension", "Extensions"],
        "._runtime.fields": ["FieldInfo", "MessageInfo", "describe"],
        "._runtime.interop.arrow": ["from_arrow", "to_arrow"],
        "._runtime.interop.ignore_unknown": ["IgnoreUnknown"],
        "._runtime.interop.json_schema": ["json_schema"],
        "._runtime.lazy": ["LazyMethod", "lazy_exports"],
        "._runtime.message": ["Message", "_restore_message"],
        "._runtime.options": ["Options"],
        "._runtime.registry": ["find", "register"],
        "._runtime.services.info": ["MethodInfo", "ServiceInfo"],
        "._runtime.services.server": ["ServiceBase"],
        "._runtime.services.stub": ["ServiceStub"],
        "._runtime.times": ["NanoDatetime", "NanoTimedelta"],
        ".io._messages.message_files": ["load", "save"],
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(home, __name__), name)
                return globals()[name]
        try:
            return importlib.import_module(f"{__name__}.{name}")
        except ModuleNotFoundError as error:
            if not f"{__name__}.{name}".startswith(error.name):
                raise
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*__all__, "__version__", "io", "serving"})

    class _OldPickles:
        """The last finder, so it is asked only for a module that is not there."""

        @staticmethod
        def find_spec(name, path=None, target=None):
            if name.startswith("tfmsgs.") and name.count(".") > 1:
                from tfmsgs._old_pickles import spec_of

                return spec_of(name)

    sys.meta_path.append(_OldPickles)
