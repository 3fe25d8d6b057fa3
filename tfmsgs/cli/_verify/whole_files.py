"""The check of a file that has no checksums of records: it must read to its end."""

import json
import warnings

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs import formats
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.identify import format_of, read_files
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._inputs.message_types import UnclearTypeError
from tfmsgs.cli._inputs.request import Choices, Request
from tfmsgs.cli._verify.verdicts import Verdict
from tfmsgs.io._checkpoint import OBJECT_TYPES, chunks
from tfmsgs.io._files import HEAD_SIZE, Content, Progress, gzipped, locations
from tfmsgs.io._messages import file_names, magic, wrong_files
from tfmsgs.io._records import json_lines

_ANYTHING = (".txt", ".json", ".config")  # most files with these names are no protobuf


def is_promised(file: str) -> bool:
    """Whether a file in a folder has the name of something that tfmsgs reads."""
    name = locations.split(file)[1]
    if file_names.types_of(name):
        return True
    is_vague = gzipped.plain_name(name).lower().endswith(_ANYTHING)
    return not is_vague and formats.of_name(file) in set(formats.READ) - {"checkpoint", "records"}


def verify_file(content: Content, progress: Progress) -> Verdict:
    request = Request(content.name, [content.name], lambda _: content, None, Choices(None, True))
    try:
        with warnings.catch_warnings(action="ignore"):  # a newer schema is no damage
            try:
                return _read(read_files(request), content, progress)
            except UnclearTypeError:
                return _without_a_schema(content)
    except UnclearTypeError:
        raise
    except DecodeError as error:
        return Verdict(content.name, "message", 0, [str(error)])


def _read(source: Input, content: Content, progress: Progress) -> Verdict:
    if source.kind == "message":
        if formats.of_name(content.name) in ("parquet", "safetensors", "npz"):
            raise DecodeError("is not what its name says", source=content.name)
        return Verdict(source.name, "message", 1, [])
    if source.format == "parquet":
        from tfmsgs.io._examples import count_rows

        return Verdict(source.name, "row", count_rows(content, progress), [])
    if Holds.WEIGHTS in source.holds:
        weights = source.weights()
        for name, info in weights.info.items():
            if info.dtype in OBJECT_TYPES:
                weights[name]
            elif info.dtype:
                sum(1 for _ in chunks(weights, name))
        return Verdict(source.name, "variable", len(weights), [])
    if source.type is None:
        return _without_a_schema(content)
    return Verdict(source.name, "record", sum(map(lambda _: 1, source.records(progress))), [])  # noqa: C417


def _without_a_schema(content: Content) -> Verdict:
    """The wire format and JSON can be checked all the same."""
    name = content.name
    if format_of(content) == "jsonl":
        lines = enumerate(json_lines.filled_lines(content), 1)
        return Verdict(
            name, "record", sum(_is_json(line, f"{name}: record {n}") for n, line in lines), []
        )
    if not content.size:
        raise DecodeError("is empty", source=name)
    format = magic.format_of_content(content.read(HEAD_SIZE))
    if format == "json":
        return Verdict(name, "message", _is_json(content.read(), name), [])
    if format == "text" or formats.of_name(name) == "text":
        raise UnclearTypeError(
            "is text of a schema that tfmsgs lacks, so it cannot be checked", source=name
        )
    if wrong_files.is_wire_format(content.read()):
        return Verdict(name, "message", 1, [])
    if formats.of_name(name) is None:
        raise UnclearTypeError("is nothing that tfmsgs reads, or is damaged", source=name)
    raise DecodeError("is not what its name says", source=name, advice="is the file cut short?")


def _is_json(data: bytes, name: str) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DecodeError(f"is not valid JSON: {error}", source=name) from None
    return True
