"""One input, written in another format."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any, cast

from tfmsgs._operations import formats
from tfmsgs._operations.convert import json_lines
from tfmsgs._operations.inputs.content import STANDARD_STREAM, Progress
from tfmsgs._operations.inputs.kinds import CheckpointFiles, Input, MessageFile, RecordFiles
from tfmsgs._runtime.errors import EncodeError
from tfmsgs._runtime.fields import describe
from tfmsgs.io._files import locations
from tfmsgs.io._messages import message_files
from tfmsgs.io._records.tfrecord import RecordWriter, compression_of_name

if TYPE_CHECKING:
    from tfmsgs.io import Checkpoint

_XSPACE = "tensorflow.profiler.XSpace"
# The messages that lie beside a checkpoint, and so can stand for it.
_WITH_VARIABLES = ("tensorflow.SavedModel", "tensorflow.MetaGraphDef", "tensorflow.CheckpointState")


def choose_format(source: Input, target: str, wanted: str | None) -> str:
    """Return the format to write: the one asked for, or else the one that the name implies."""
    possible = _possible_formats(source)
    if not possible:
        raise EncodeError(f"{source.name}: is a folder of logs; try `tfmsgs scalars`")
    name = locations.split(target)[1].lower()
    format = wanted or formats.of_name(target)
    if not wanted and f".{name}".endswith(".trace.json"):
        format = "trace"
    if not format and target == STANDARD_STREAM and possible[0] in formats.TEXTUAL:
        format = possible[0]
    if not format and isinstance(source, RecordFiles) and compression_of_name(target) != "none":
        # `a.gz` holds records, but `a.jsonl.gz` means something else.
        format = None if formats.of_name(name.rpartition(".")[0]) else "records"
    choices = ", ".join(possible)
    if not format:
        raise EncodeError(f"{target}: the name does not tell the format; give --to ({choices})")
    if format not in possible:
        raise EncodeError(
            f"{source.name}: cannot write {source.title} as {format}, only as {choices}"
        )
    return format


def _possible_formats(source: Input) -> list[str]:
    """The most readable comes first."""
    if isinstance(source, MessageFile):
        name = describe(source.message).full_name
        return [
            *("text", "json", "binary", "jsonl", "records"),
            *(["trace"] if name == _XSPACE else []),
            *(["safetensors", "npz"] if name in _WITH_VARIABLES else []),
        ]
    if isinstance(source, RecordFiles):
        examples = source.type is None or describe(source.type).full_name == "tensorflow.Example"
        return ["jsonl", "records", *(["parquet"] if examples else [])]
    return ["safetensors", "npz"] if isinstance(source, CheckpointFiles) else []


def convert(
    source: Input, file: IO[bytes], format: str, progress: Progress, *, name: str, lists: bool
) -> None:
    """Write an input in a format from `choose_format`. `name` is that of the output."""
    if format == "records":
        with RecordWriter(file, compression_of_name(name)) as writer:
            for record in _records_of(source, progress):
                writer.write(record)
    elif format == "jsonl":
        json_lines.write(_messages_of(source, progress), file, name)
    elif format == "parquet":
        from tfmsgs._operations.convert import parquet

        parquet.write(cast("RecordFiles", source), file, progress, lists=lists)
    elif format in ("safetensors", "npz"):
        from tfmsgs._operations.convert import arrays

        arrays.write_checkpoint(_checkpoint_of(source), file, format, progress, name=name)
    else:
        [message] = _messages_of(source, progress)
        if format == "trace":
            file.write(message.to_chrome_trace().encode() + b"\n")
        else:
            file.write(
                message_files.encode(message, cast("message_files.Format", format), name=name)
            )


def _records_of(source: Input, progress: Progress) -> Iterator[bytes]:
    if isinstance(source, RecordFiles):
        return source.records(progress)
    return map(bytes, _messages_of(source, progress))


def _messages_of(source: Input, progress: Progress) -> Iterator[Any]:
    if isinstance(source, RecordFiles):
        return source.messages(progress)
    return iter([cast("MessageFile", source).message])


def _checkpoint_of(source: Input) -> Checkpoint:
    from tfmsgs.io._checkpoint.checkpoint import Checkpoint

    if isinstance(source, CheckpointFiles):
        return source.checkpoint
    model = cast("MessageFile", source).model
    return model.variables if model else Checkpoint(source.name)
