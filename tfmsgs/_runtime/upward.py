"""The one place where `Message` reaches the modules above it. Each is imported on first use."""

from typing import TYPE_CHECKING

from tfmsgs._runtime.lazy import lazy_exports

if TYPE_CHECKING:
    from tfmsgs._runtime import extensions
    from tfmsgs._runtime.formats import pydict
    from tfmsgs._runtime.formats.json import reader as json_reader
    from tfmsgs._runtime.formats.json import writer as json_writer
    from tfmsgs._runtime.formats.text import reader as text_reader
    from tfmsgs._runtime.formats.text import writer as text_writer
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "extensions": "tfmsgs._runtime.extensions",
            "json_reader": "tfmsgs._runtime.formats.json.reader",
            "json_writer": "tfmsgs._runtime.formats.json.writer",
            "pydict": "tfmsgs._runtime.formats.pydict",
            "text_reader": "tfmsgs._runtime.formats.text.reader",
            "text_writer": "tfmsgs._runtime.formats.text.writer",
        },
    )

__all__ = [
    "extensions",
    "json_reader",
    "json_writer",
    "pydict",
    "text_reader",
    "text_writer",
]
