"""The table of formats: how the command knows each, what reads it, and what writes it.

Rows name their functions as `"module:function"`, so that a command imports only those that it runs.
"""

import enum
import re
from functools import partial, reduce
from operator import or_
from typing import NamedTuple

from tfmsgs.io._files import gzipped, locations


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
    HLO = enum.auto()
    AUTOTUNING = enum.auto()


class Format(NamedTuple):
    name: str
    """As `--from` and `--to` spell it."""
    suffixes: str = ""
    """A pattern for the end of the lower-case file names that imply it."""

    reader: str = ""
    """In `_inputs`: `function(request: Request) -> Input`."""
    starts: bytes = b""
    """A pattern for the first bytes of such a file."""

    writer: str = ""
    """In `_convert`: `function(source: Input, target: Target, options: Options, progress)`."""
    inputs: Holds = Holds.NOTHING
    options: tuple[str, ...] = ()
    """The fields of `Options` that the writer obeys."""
    is_text: bool = False
    is_lossless: bool = False
    """Whether the output can stand in for its input, and so may replace it."""


_ANY_MESSAGES = Holds.MESSAGE | Holds.RECORDS
_OF_WEIGHTS = ("names", "no_optimizer", "only", "drop", "rename")
_OF_ROWS = ("limit", "sample", "seed", "split", "cast", "only", "drop")
_message = partial(
    Format, reader="messages:read", writer="messages:write", inputs=Holds.MESSAGE, is_lossless=True
)
_picture = partial(
    Format, writer="graphs:write", inputs=Holds.GRAPH, options=("depth", "signature")
)
_hlo_picture = partial(Format, writer="hlo:write_picture", inputs=Holds.HLO, options=("depth",))
_op_times = partial(Format, writer="profiles:write_op_times", inputs=Holds.PROFILE)

# For each input, the most readable output comes first. A format has a further row for each other
# kind of input that it is written from; its first row says how it is known and read.
_ROWS = (
    _message("text", is_text=True),
    _message("json", is_text=True),
    _message("binary"),
    Format(
        "jsonl",
        r"\.(jsonl|ndjson)",
        reader="records:read_json_lines",
        writer="json_lines:write",
        inputs=_ANY_MESSAGES,
        options=_OF_ROWS,
        is_text=True,
        is_lossless=True,
    ),
    Format(
        "records",
        reader="records:read_records",
        writer="records:write",
        inputs=_ANY_MESSAGES,
        options=(*_OF_ROWS, "shards"),
        is_lossless=True,
    ),
    Format(
        "parquet",
        r"\.parquet",
        reader="parquet:read",
        starts=rb"PAR1",
        writer="parquet:write",
        inputs=_ANY_MESSAGES,
        options=(*_OF_ROWS, "lists"),
    ),
    Format("tfds", reader="tfds:read"),
    Format(
        "trace",
        r"(^|\.)trace\.json",
        writer="messages:write_trace",
        inputs=Holds.PROFILE,
        is_text=True,
    ),
    Format(
        "safetensors",
        r"\.safetensors",
        reader="weights:read_safetensors",
        starts=rb'.{4}\0{4}\{\s*["}]',
        writer="weights:write_safetensors",
        inputs=Holds.WEIGHTS,
        options=_OF_WEIGHTS,
    ),
    Format(
        "npz",
        r"\.npz",
        reader="weights:read_npz",
        starts=rb"PK\x03\x04.{26}[^\0]+?\.npy",
        writer="weights:write_npz",
        inputs=Holds.WEIGHTS,
        options=_OF_WEIGHTS,
    ),
    Format(
        "checkpoint",
        r"\.(ckpt(-\d+)?|index)",
        reader="folders:read_checkpoint",
        writer="weights:write_checkpoint",
        inputs=Holds.WEIGHTS,
        options=_OF_WEIGHTS,
    ),
    _picture("dot", r"\.(dot|gv)", is_text=True),
    _picture("svg", r"\.svg", is_text=True),
    _picture("png", r"\.png"),
    Format("hlo", r"\.hlo(\.txt)?", writer="hlo:write_text", inputs=Holds.HLO, is_text=True),
    _hlo_picture("dot", is_text=True),
    _hlo_picture("svg", is_text=True),
    _hlo_picture("png"),
    _op_times("csv", r"\.csv", is_text=True),
    _op_times("parquet"),
    Format(
        "logs",
        reader="folders:read_logs",
        writer="logs:write",
        inputs=Holds.LOGS,
        options=("run", "tag", "steps"),
    ),
    Format("images", writer="images:write", inputs=Holds.LOGS, options=("run", "tag")),
)

FORMATS = {row.name: next(r for r in _ROWS if r.name == row.name) for row in _ROWS}
READ = tuple(row.name for row in _ROWS if row.reader)
WRITTEN = tuple(dict.fromkeys(row.name for row in _ROWS if row.writer))


def writers(holds: Holds) -> dict[str, Format]:
    """Return the formats that an input can be written in."""
    return {row.name: row for row in _ROWS if row.inputs & holds}


def inputs_of(format: str | None) -> Holds:
    return reduce(or_, (row.inputs for row in _ROWS if row.name == format), Holds.NOTHING)


def of_name(location: str) -> str | None:
    """Return the format that the name of a file implies, if any."""
    from tfmsgs.io._messages import message_files
    from tfmsgs.io._records import names

    name = locations.split(location)[1].lower()
    if names.implies_records(name):
        return "records"
    name = gzipped.plain_name(name)
    for row in _ROWS:
        if row.suffixes and re.search(rf"(?:{row.suffixes})\Z", name):
            return row.name
    return message_files.format_of_name(name) or ("records" if ".tfevents" in name else None)


def of_start(head: bytes) -> Format | None:
    """Return the format that the first bytes of a file declare, if any."""
    return next((r for r in _ROWS if r.starts and re.match(r.starts, head, re.DOTALL)), None)
