"""The one way from `Message` to the modules above it, and to others that only some programs need.

Each is imported on first use.
"""

from typing import TYPE_CHECKING

from tfmsgs._runtime.lazy import lazy_exports

if TYPE_CHECKING:
    from tfmsgs._runtime import display, extensions, unknown_fields
    from tfmsgs._runtime.binary import streams
    from tfmsgs._runtime.formats import pydict
    from tfmsgs._runtime.formats.json import reader as json_reader
    from tfmsgs._runtime.formats.json import writer as json_writer
    from tfmsgs._runtime.formats.text import reader as text_reader
    from tfmsgs._runtime.formats.text import writer as text_writer
    from tfmsgs._runtime.interop import as_data, introspection, pb2, pydantic_schema, subclasses
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "as_data": "tfmsgs._runtime.interop.as_data",
            "display": "tfmsgs._runtime.display",
            "extensions": "tfmsgs._runtime.extensions",
            "introspection": "tfmsgs._runtime.interop.introspection",
            "json_reader": "tfmsgs._runtime.formats.json.reader",
            "json_writer": "tfmsgs._runtime.formats.json.writer",
            "pb2": "tfmsgs._runtime.interop.pb2",
            "pydantic_schema": "tfmsgs._runtime.interop.pydantic_schema",
            "pydict": "tfmsgs._runtime.formats.pydict",
            "streams": "tfmsgs._runtime.binary.streams",
            "subclasses": "tfmsgs._runtime.interop.subclasses",
            "text_reader": "tfmsgs._runtime.formats.text.reader",
            "text_writer": "tfmsgs._runtime.formats.text.writer",
            "unknown_fields": "tfmsgs._runtime.unknown_fields",
        },
    )

# Without this, a user's strict mypy types `m.extensions` as `Any`.
__all__ = [
    "as_data",
    "display",
    "extensions",
    "introspection",
    "json_reader",
    "json_writer",
    "pb2",
    "pydantic_schema",
    "pydict",
    "streams",
    "subclasses",
    "text_reader",
    "text_writer",
    "unknown_fields",
]
