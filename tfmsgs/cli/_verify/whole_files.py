"""The check of a file that has no checksums of records: it must read to its end."""

import json
import warnings
import zipfile
import zlib

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.cli._inputs import formats
from tfmsgs.cli._inputs.formats import Holds
from tfmsgs.cli._inputs.identify import format_of, read_files
from tfmsgs.cli._inputs.kinds import Input, MessageFile
from tfmsgs.cli._inputs.message_types import UnclearTypeError
from tfmsgs.cli._inputs.request import Choices, Request
from tfmsgs.cli._verify.verdicts import Verdict
from tfmsgs.io import _examples
from tfmsgs.io._checkpoint import OBJECT_TYPES, chunks
from tfmsgs.io._files import HEAD_SIZE, Content, Progress, gzipped, lfs, locations
from tfmsgs.io._messages import file_names, magic, message_files, wrong_files
from tfmsgs.io._records import json_lines

_UNKNOWN = "is nothing that tfmsgs reads, or is damaged"
_ANYTHING = (".txt", ".json", ".config")  # most files with these names are no protobuf


def is_promised(file: str) -> bool:
    """Whether a file in a folder has the name of something that tfmsgs reads."""
    name = locations.split(file)[1]
    if file_names.types_of(name):
        return True
    return not _is_vague(file) and formats.of_name(file) not in ("checkpoint", "records")


def _is_vague(file: str) -> bool:
    name = gzipped.plain_name(locations.split(file)[1]).lower()
    return name.endswith(_ANYTHING) or formats.of_name(file) not in formats.READ


def verify_file(content: Content, progress: Progress) -> Verdict:
    head = content.read(HEAD_SIZE)
    if _is_vague(content.name) and not (formats.of_start(head) or lfs.is_pointer(head)):
        magic.refuse_other_files(content.name, head)  # which is no damage
    if (declared := formats.of_start(head)) and declared.name == "npz":
        return _archive(content)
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
        if isinstance(source, MessageFile) and Holds.HLO in source.holds:
            from tfmsgs.cli._inputs.hlo import Program

            Program(source.message, source.name).module  # noqa: B018 (which follows every id)
        return Verdict(source.name, "message", 1, [])
    if source.format == "parquet":  # whether or not its columns would convert
        batches = _examples.ParquetTable(content.name, [content], None).batches(progress)
        return Verdict(source.name, "row", sum(map(len, batches)), [])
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


def _archive(content: Content) -> Verdict:
    """Its checksums tell, also of arrays that tfmsgs does not read, such as pickled ones."""
    try:
        content.unpack()
        with content.open() as file, zipfile.ZipFile(file) as archive:
            broken = archive.testzip()
            problems = [f"{content.name}: {broken!r} fails its checksum"] if broken else []
            return Verdict(
                content.name, "variable", len(archive.infolist()) - len(problems), problems
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, DecodeError) as error:
        return Verdict(content.name, "variable", 0, [f"{content.name}: is not valid npz: {error}"])


def _without_a_schema(content: Content) -> Verdict:
    """The syntax of each format can be checked all the same."""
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
        return Verdict(name, "message", _is_text_format(content), [])
    if wrong_files.is_wire_format(content.read()):
        return Verdict(name, "message", 1, [])
    if _is_vague(name):
        raise UnclearTypeError(_UNKNOWN, source=name)
    raise DecodeError("is not what its name says", source=name, advice="is the file cut short?")


def _is_text_format(content: Content) -> bool:
    from tfmsgs.google.protobuf import Empty

    try:
        message_files.decode(content.read(), Empty, "text", name=content.name, ignore_unknown=True)
    except DecodeError as error:
        if _is_vague(content.name):
            raise UnclearTypeError(_UNKNOWN, source=content.name) from error
        raise
    return True


def _is_json(data: bytes, name: str) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DecodeError(f"is not valid JSON: {error}", source=name) from None
    return True
