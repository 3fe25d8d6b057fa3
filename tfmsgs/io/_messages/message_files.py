"""Files that hold one message, in the binary, text or JSON format."""

from __future__ import annotations

import builtins
import errno
import io
import os
from contextlib import nullcontext, suppress
from typing import IO, Any, TypeAlias, TypeVar, cast, get_args

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError, EncodeError, LocatedError, located, wrong_type
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.formats.json import reader as json_reader
from tfmsgs._runtime.formats.json import writer as json_writer
from tfmsgs._runtime.formats.text import reader as text_reader
from tfmsgs._runtime.formats.text import writer as text_writer
from tfmsgs._runtime.lazy import public
from tfmsgs._runtime.message import Message
from tfmsgs.io._files import gzipped, locations, sources
from tfmsgs.io._files.atomic import replacing
from tfmsgs.io._messages import advice, unknown, wrong_files
from tfmsgs.io._messages.magic import MessageFormat

M = TypeVar("M", bound=Message)
File: TypeAlias = sources.File | IO[str]

_CHUNK_SIZE = 2**20
FORMATS: tuple[MessageFormat, ...] = get_args(MessageFormat)
SUFFIXES: dict[str, MessageFormat] = {
    **dict.fromkeys((".pb", ".binpb", ".meta"), "binary"),
    **dict.fromkeys((".pbtxt", ".txtpb", ".textproto", ".prototxt", ".txt", ".config"), "text"),
    ".json": "json",
}


@public("tfmsgs")
def load(
    path: File,
    type: type[M],
    *,
    format: MessageFormat | None = None,
    ignore_unknown: bool = False,
) -> M:
    """Read a file that holds one message.

    Args:
        path: A path, an fsspec URL, or an open file, which is read to its end and stays open.
            `.pb`, `.binpb` and `.meta` are binary; `.pbtxt`, `.txtpb`, `.textproto`, `.txt`,
            `.prototxt`, `.config` and the name `checkpoint` are text; `.json` is JSON. Any of
            them may have `.gz` added.
        type: The class of the message.
        format: `"binary"`, `"text"` or `"json"`, where the name says nothing or misleads.
        ignore_unknown: Skip, with a warning, names in text and JSON that the schema lacks, and
            read binary even if it seems to hold another type of message.

    Raises:
        DecodeError: The file is damaged, or holds another format or another type of message.
    """
    if not (isinstance(type, builtins.type) and issubclass(type, Message)):
        raise TypeError(f"the second argument is a message class, such as GraphDef, not {type!r}")
    name = _name_of(path, "read")
    if isinstance(path, str | os.PathLike):
        with locations.open_binary(path) as file:
            format = _chosen_format(path, name, format, DecodeError)
            data = read_whole(file, name)
    else:
        format = _chosen_format(path, name, format, DecodeError)
        data = read_whole(path, name)
    return decode(data, type, format, name=name, ignore_unknown=ignore_unknown)


@public("tfmsgs")
def save(
    message: Message,
    path: File,
    *,
    format: MessageFormat | None = None,
    ignore_unknown: bool = False,
) -> None:
    """Write a message to a file, which is replaced all at once or not at all.

    The name gives the format, as in `load`. An open file is written at its position and stays open.

    Raises:
        EncodeError: The message has a value that cannot be written, and the old file is as it was.
            Text and JSON cannot hold unknown fields: call `discard_unknown()` first, or give
            `ignore_unknown=True` to leave them out with a warning.
    """
    if not isinstance(message, Message):
        raise TypeError(f"save takes a message and then a path, not {wrong_type(message)}")
    name = _name_of(path, "write")
    if isinstance(path, io.BufferedWriter | io.FileIO) and gzipped.plain_name(name) != name:
        raise EncodeError(
            "an open file is written as it is",
            source=name,
            advice="give its path, or open it with gzip.open",
        )
    format = _chosen_format(path, name, format, EncodeError)
    data = encode(message, format, name=name, ignore_unknown=ignore_unknown)
    if isinstance(path, str | os.PathLike):
        is_gzip = gzipped.is_promised(locations.split(path)[1])
        with (
            replacing(path) as file,
            gzipped.writing(file) if is_gzip else nullcontext(file) as out,
        ):
            out.write(data)
        return
    with locations.naming(name):
        if _is_open_as_text(path):
            cast("IO[str]", path).write(data.decode())
        else:
            _write_all(cast("IO[bytes]", path), data)


def read_whole(file: IO[Any] | io.BufferedIOBase, name: str) -> bytes:
    """Return the rest of a file, unpacked if it is gzip. No message starts as that does."""
    data = _read_within_limit(file, name)
    if not data.startswith(gzipped.MAGIC):
        return data
    with gzipped.reading(io.BytesIO(data), name) as unpacked:
        return _read_within_limit(unpacked, name, is_measured=False)


def _read_within_limit(
    file: IO[Any] | io.BufferedIOBase, name: str, is_measured: bool = True
) -> bytes:
    size = _size_left(file) if is_measured else None
    if size is not None and size > limits.MAX_SIZE:
        raise DecodeError(limits.TOO_LARGE, source=name)
    if size and not _is_open_as_text(file):
        return cast("bytes", file.read())
    whole = io.BytesIO()
    while chunk := file.read(_CHUNK_SIZE):
        whole.write(chunk.encode(errors="surrogateescape") if isinstance(chunk, str) else chunk)
        if whole.tell() > limits.MAX_SIZE:
            raise DecodeError(limits.TOO_LARGE, source=name)
    return whole.getvalue()


def _size_left(file: Any) -> int | None:
    """Return None for a stream, which may also be a plain file's content unpacked."""
    with suppress(AttributeError, OSError, ValueError):
        if isinstance(getattr(file, "size", None), int):  # fsspec's files
            return int(file.size - file.tell())
        if isinstance(getattr(file, "buffer", file), io.BufferedReader | io.FileIO):
            return int(os.fstat(file.fileno()).st_size - file.tell())
    return None


def _write_all(file: IO[bytes], data: bytes) -> None:
    """An unbuffered file may take only a part, and tells of a full disk on the next write."""
    if not isinstance(file, io.RawIOBase):
        file.write(data)
        return
    rest = memoryview(data)
    while rest:
        if (written := file.write(rest)) is None:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        rest = rest[written:]


def format_of_name(path: str | os.PathLike[str]) -> MessageFormat | None:
    name = gzipped.plain_name(locations.split(path)[1]).lower()
    return "text" if name == "checkpoint" else SUFFIXES.get(name[name.rfind(".") :])


def _name_of(path: File, method: str) -> str:
    if isinstance(path, str | os.PathLike):
        return os.fspath(path)
    if not hasattr(path, method):
        raise TypeError(
            "the file is a path, a URL or an open file (io.BytesIO holds bytes), "
            f"not {type(path).__qualname__}"
        )
    return sources.name_of(path)


def _is_open_as_text(path: File) -> bool:
    """`tempfile` wraps its files, so their class does not tell."""
    return isinstance(path, io.TextIOBase) or getattr(path, "encoding", None) is not None


def _chosen_format(
    path: File, name: str, format: MessageFormat | None, error: type[LocatedError]
) -> MessageFormat:
    choices = "'binary', 'text' or 'json'"
    if format is not None and format not in FORMATS:
        raise ValueError(f"format must be {choices}, not {format!r}")
    chosen = format or format_of_name(name)
    if chosen is None:
        problem = "the name does not tell the format"
        raise error(problem, source=name, advice=f"give format={choices}")
    if chosen == "binary" and _is_open_as_text(path):
        raise TypeError(f"{name} is open as text; the binary format needs 'rb' or 'wb'")
    return chosen


def encode(
    message: Message, format: MessageFormat, *, name: str, ignore_unknown: bool = False
) -> bytes:
    """Return the content of a file. `name` starts each error and warning."""
    with located(name):
        if format == "binary":
            return bytes(message)
        if describe(message)._holds_required:
            bytes(message)  # C++ and Java refuse an unset required field in any format
        write = text_writer.text_bytes if format == "text" else json_writer.json_bytes
        data, may_lack_some = write(message)
    places = unknown.unknown_field_places(message)
    if may_lack_some and (first := next(places, None)):
        others = f" and {count} more" if (count := sum(1 for _ in places)) else ""
        unknown.leave_out(name, first + others, ignore_unknown)
    return data


def decode(
    data: bytes, cls: type[M], format: MessageFormat, *, name: str, ignore_unknown: bool = False
) -> M:
    """Read the content of a file. `name` starts each error and warning."""
    try:
        with located(name):
            if format == "binary":
                return _decode_binary(data, cls, name, ignore_unknown)
            read = text_reader.from_text if format == "text" else json_reader.from_json
            message: M = read(cls, data, ignore_unknown, name)
    except DecodeError as error:
        if cause := wrong_files.cause(data, cls, format, name):
            raise cause from error
        raise
    return message


def _decode_binary(data: bytes, cls: type[M], name: str, ignore_unknown: bool) -> M:
    message: M = codec.decode(cls, data)
    if wrong_files.is_text_by_luck(message, data) or (
        not ignore_unknown and wrong_files.is_of_another_type(message, data, name)
    ):
        problem = f"the file holds another type of message than {describe(cls).full_name}"
        raise DecodeError(problem, advice=advice.IGNORE_UNKNOWN)
    return message
