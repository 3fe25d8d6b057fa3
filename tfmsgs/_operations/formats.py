"""The table of formats: how the command knows each, what reads it, and what writes it.

A new format is one row here and one module. Rows name their functions as `"module:function"`,
so that a command imports only the ones that it runs.
"""

from __future__ import annotations

import enum
import re
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from tfmsgs.io._files import locations

if TYPE_CHECKING:
    from tfmsgs._operations.convert.options import Options
    from tfmsgs._operations.inputs.kinds import Input
    from tfmsgs._operations.inputs.request import Request
    from tfmsgs._operations.outputs import Target
    from tfmsgs.io._files.progress import Progress


class Holds(enum.Flag):
    """What an input has to give. A format can be written from an input that has any it takes."""

    NOTHING = 0
    MESSAGE = enum.auto()
    RECORDS = enum.auto()
    EXAMPLES = enum.auto()
    SEQUENCE_EXAMPLES = enum.auto()
    WEIGHTS = enum.auto()
    GRAPH = enum.auto()
    PROFILE = enum.auto()
    LOGS = enum.auto()


class Format(NamedTuple):
    name: str
    """As `--from` and `--to` spell it."""
    suffixes: str = ""
    """A pattern for the end of the lower-case file names that imply it."""

    reader: str = ""
    """`function(request: Request) -> Input`."""
    starts: bytes = b""
    """A pattern for the first bytes of such a file."""
    folder_with: tuple[str, ...] = ()
    """The files that mark a folder of this format."""

    writer: str = ""
    """`function(source: Input, target: Target, options: Options, progress: Progress)`."""
    inputs: Holds = Holds.NOTHING
    options: tuple[str, ...] = ()
    """The fields of `Options` that the writer obeys."""
    is_text: bool = False
    is_lossless: bool = False
    """Whether the output can stand in for its input, and so may replace it."""

    def read(self, request: Request) -> Input:
        module, _, function = self.reader.partition(":")
        source: Input = getattr(import_module(f"{__package__}.{module}"), function)(request)
        return source

    def write(self, source: Input, target: Target, options: Options, progress: Progress) -> None:
        module, _, function = self.writer.partition(":")
        write = getattr(import_module(f"{__package__}.{module}"), function)
        write(source, target, options, progress)


_ANY_MESSAGES = Holds.MESSAGE | Holds.RECORDS
_OF_WEIGHTS = ("names", "no_optimizer", "only", "drop", "rename")
_OF_PICTURES = ("depth", "signature")
_SHARD = r"(-\d+-of-\d+|@\d+)?"

# For each input, the most readable output comes first.
_ROWS = (
    Format(
        "text",
        reader="inputs.messages:read",
        writer="convert.messages:write_text",
        inputs=Holds.MESSAGE,
        is_text=True,
        is_lossless=True,
    ),
    Format(
        "json",
        reader="inputs.messages:read",
        writer="convert.messages:write_json",
        inputs=Holds.MESSAGE,
        is_text=True,
        is_lossless=True,
    ),
    Format(
        "binary",
        reader="inputs.messages:read",
        writer="convert.messages:write_binary",
        inputs=Holds.MESSAGE,
        is_lossless=True,
    ),
    Format(
        "jsonl",
        r"\.(jsonl|ndjson)",
        reader="inputs.messages:read_json_lines",
        writer="convert.json_lines:write",
        inputs=_ANY_MESSAGES,
        is_text=True,
        is_lossless=True,
    ),
    Format(
        "records",
        rf"([._](tfrecords?|tfrec)|\.records?){_SHARD}(\.(gz|gzip|zlib|zz))?"
        r"|^tf_serving_warmup_requests",
        reader="inputs.messages:read_records",
        writer="convert.records:write",
        inputs=_ANY_MESSAGES,
        options=("shards",),
        is_lossless=True,
    ),
    Format(
        "parquet",
        r"\.parquet",
        reader="inputs.parquet:read",
        starts=rb"PAR1",
        writer="convert.parquet:write_table",
        inputs=Holds.EXAMPLES | Holds.SEQUENCE_EXAMPLES,
        options=("lists",),
    ),
    Format(
        "tfds",
        reader="inputs.tfds:read",
        folder_with=("dataset_info.json", "features.json"),
    ),
    Format(
        "trace",
        r"(^|\.)trace\.json",
        writer="convert.messages:write_trace",
        inputs=Holds.PROFILE,
        is_text=True,
    ),
    Format(
        "safetensors",
        r"\.safetensors",
        reader="inputs.arrays:read_safetensors",
        starts=rb'.{4}\0{4}\{\s*["}]',
        writer="convert.weights:write_safetensors",
        inputs=Holds.WEIGHTS,
        options=_OF_WEIGHTS,
    ),
    Format(
        "npz",
        r"\.npz",
        reader="inputs.arrays:read_npz",
        starts=rb"PK\x03\x04.{26}[^\0]+?\.npy",
        writer="convert.weights:write_npz",
        inputs=Holds.WEIGHTS,
        options=_OF_WEIGHTS,
    ),
    Format(
        "checkpoint",
        r"\.(ckpt(-\d+)?|index)",
        reader="inputs.folders:read_checkpoint",
        writer="convert.weights:write_checkpoint",
        inputs=Holds.WEIGHTS,
        options=_OF_WEIGHTS,
    ),
    Format(
        "dot",
        r"\.(dot|gv)",
        writer="convert.dot:write_dot",
        inputs=Holds.GRAPH,
        options=_OF_PICTURES,
        is_text=True,
    ),
    Format(
        "svg",
        r"\.svg",
        writer="convert.dot:write_svg",
        inputs=Holds.GRAPH,
        options=_OF_PICTURES,
        is_text=True,
    ),
    Format(
        "png",
        r"\.png",
        writer="convert.dot:write_png",
        inputs=Holds.GRAPH,
        options=_OF_PICTURES,
    ),
    Format(
        "logs",
        reader="inputs.folders:read_logs",
    ),
    Format(
        "images",
        writer="convert.images:write",
        inputs=Holds.LOGS,
        options=("run", "tag"),
    ),
)

FORMATS = {row.name: row for row in _ROWS}
READ = tuple(row.name for row in _ROWS if row.reader)
WRITTEN = tuple(row.name for row in _ROWS if row.writer)


def of_name(location: str) -> str | None:
    """Return the format that the name of a file implies, if any."""
    from tfmsgs.io._messages.message_files import format_of_name

    name = locations.split(location)[1].lower()
    for row in _ROWS:
        if row.suffixes and re.search(rf"(?:{row.suffixes})\Z", name):
            return row.name
    return format_of_name(name) or ("records" if ".tfevents" in name else None)


def of_start(head: bytes) -> Format | None:
    """Return the format that the first bytes of a file declare, if any."""
    return next((r for r in _ROWS if r.starts and re.match(r.starts, head, re.DOTALL)), None)


def of_folder(names: list[str]) -> Format | None:
    """Return the format that the names in a folder mark, if any."""
    return next((r for r in _ROWS if r.folder_with and set(r.folder_with) <= set(names)), None)
