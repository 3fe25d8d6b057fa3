"""Files that hold one message, in the binary, text or JSON format."""

from __future__ import annotations

import builtins
import os
import re
from pathlib import PurePath
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from betterproto import Casing

from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError, EncodeError, warn_caller
from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.formats.json import reader as json_reader
from tfmsgs._runtime.formats.json import writer as json_writer
from tfmsgs._runtime.formats.text import reader as text_reader
from tfmsgs._runtime.formats.text import writer as text_writer
from tfmsgs._runtime.lazy import public
from tfmsgs._runtime.message import Message
from tfmsgs.io._files import locations
from tfmsgs.io._files.atomic import replacing
from tfmsgs.io._messages import unknown

M = TypeVar("M", bound=Message)
Format: TypeAlias = Literal["binary", "text", "json"]

FORMATS: tuple[Format, ...] = get_args(Format)
SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".pb", ".binpb", ".meta"), "binary"),
    **dict.fromkeys((".pbtxt", ".txtpb", ".textproto", ".txt", ".config"), "text"),
    ".json": "json",
}
_TITLES = {"binary": "binary", "text": "in the text format", "json": "JSON"}

# How files start that people take for a message. They are tried only after reading has failed.
OTHER_FILES = {
    rb"version https://git-lfs": "a Git LFS pointer; fetch its content with `git lfs pull`",
    rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){4}|(?:\0[\t-~]){4}": "UTF-16 text; save it as UTF-8",
    rb"\x1f\x8b\x08": "compressed with gzip; decompress it first",
    rb"\x78[\x01\x5e\x9c\xda]": "compressed with zlib; decompress it first",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard; decompress it first",
    rb"BZh[1-9]1AY&SY": "compressed with bzip2; decompress it first",
    rb"\xfd7zXZ\0": "compressed with xz; decompress it first",
    rb"PK\x03\x04": "a zip archive, such as a .keras model",
    rb"\x89HDF\r\n": "HDF5, such as a Keras .h5 model",
    rb"....TFL3": "a TensorFlow Lite model, which is no protobuf",
    rb"(?i)\s*<(?:!doctype )?html": "a web page; download the raw file instead",
}
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1f]")
FILLER = rb"(?:\xef\xbb\xbf|\s|(?://|#)[^\r\n]*+|/\*(?s:.*?)\*/)*+"
"""A pattern for what says nothing in text and JSON: a byte order mark, spaces and comments."""
_STARTS_AS_JSON = re.compile(rb'%s\{%s["}]' % (FILLER, FILLER))
_STARTS_AS_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:#|[A-Za-z_]\w*\s*[:{<])")
_HEAD_SIZE = 4096


@public("tfmsgs")
def load(
    path: str | os.PathLike[str],
    type: type[M],
    *,
    format: Format | None = None,
    ignore_unknown: bool = False,
) -> M:
    """Read a file that holds one message.

    Args:
        path: A path, or an fsspec URL. `.pb`, `.binpb` and `.meta` are binary; `.pbtxt`, `.txtpb`,
            `.textproto`, `.txt`, `.config` and the name `checkpoint` are text; `.json` is JSON.
        type: The class of the message.
        format: `"binary"`, `"text"` or `"json"`, where the name says nothing or misleads.
        ignore_unknown: Skip, with a warning, names in text and JSON that the schema lacks, and
            read binary even if it seems to hold another type of message.

    Raises:
        DecodeError: The file is damaged, or holds another format or another type of message.
    """
    if not (isinstance(type, builtins.type) and issubclass(type, Message)):
        raise TypeError(f"the second argument is a message class, such as GraphDef, not {type!r}")
    name = os.fspath(path)
    with locations.open_binary(path) as file:
        format = _chosen_format(name, format, DecodeError)
        if format == "binary" and locations.size(path) > limits.MAX_SIZE:
            raise DecodeError(f"{name}: {limits.TOO_LARGE}")
        data = file.read()
    return decode(data, type, format, name=name, ignore_unknown=ignore_unknown)


@public("tfmsgs")
def save(message: Message, path: str | os.PathLike[str], *, format: Format | None = None) -> None:
    """Write a message to a file, which is replaced all at once or not at all.

    The name gives the format, as in `load`. Text and JSON cannot hold unknown fields: a warning
    says where any were left out.

    Raises:
        EncodeError: The message has a value that cannot be written. The old file is as it was.
    """
    if not isinstance(message, Message):
        raise TypeError(f"save takes a message and then a path, not {type(message).__qualname__}")
    name = os.fspath(path)
    data = encode(message, _chosen_format(name, format, EncodeError), name=name)
    with locations.open_binary(path, "wb") if locations.is_url(path) else replacing(path) as file:
        file.write(data)


def format_of_name(path: str | os.PathLike[str]) -> Format | None:
    name = PurePath(path).name.lower()
    return "text" if name == "checkpoint" else SUFFIXES.get(name[name.rfind(".") :])


def format_of_content(data: bytes) -> Format:
    """Guess from the first bytes. A short binary message can look like text: parse to be sure."""
    head = data[:_HEAD_SIZE]
    if _CONTROL_BYTE.search(head):
        return "binary"
    if _STARTS_AS_JSON.match(data):
        return "json"
    return "text" if _STARTS_AS_TEXT.match(head) else "binary"


def _chosen_format(name: str, format: Format | None, error: type[Exception]) -> Format:
    choices = "'binary', 'text' or 'json'"
    if format is not None and format not in FORMATS:
        raise ValueError(f"format must be {choices}, not {format!r}")
    if chosen := format or format_of_name(name):
        return chosen
    raise error(f"{name}: the name does not tell the format; give format={choices}")


def encode(message: Message, format: Format, *, name: str) -> bytes:
    """Return the content of a file. `name` starts each error and warning."""
    try:
        if format == "binary":
            return codec.encode(message)
        if format == "text":
            text = text_writer.to_text(message)
        else:
            text = json_writer.to_json(message, 2, False, Casing.CAMEL) + "\n"
    except EncodeError as error:
        raise EncodeError(f"{name}: {error}") from None
    places = unknown.unknown_field_places(message)
    if first := next(places, None):
        others = f" and {count} more" if (count := sum(1 for _ in places)) else ""
        warn_caller(
            f"{name}: left out the unknown fields of {first}{others}; "
            "only the binary format keeps them"
        )
    return text.encode()


def decode(
    data: bytes, cls: type[M], format: Format, *, name: str, ignore_unknown: bool = False
) -> M:
    """Read the content of a file. `name` starts each error and warning."""
    try:
        if format == "binary":
            return _decode_binary(data, cls, name, ignore_unknown)
        read = text_reader.from_text if format == "text" else json_reader.from_json
        message: M = read(cls, data, ignore_unknown, name)
    except DecodeError as error:
        if cause := _mistaken_identity(data, cls, format):
            raise DecodeError(f"{name}: {cause}") from error
        raise
    return message


def _decode_binary(data: bytes, cls: type[M], name: str, ignore_unknown: bool) -> M:
    try:
        message: M = codec.decode(cls, data)
    except DecodeError as error:
        raise DecodeError(f"{name}: {error}") from None
    # Foreign bytes, and even a short text, can pass for a message made of unknown fields.
    passes_by_luck = codec.unknown_fields(message) and _is_text_of(data, cls)
    if passes_by_luck or (not ignore_unknown and unknown.is_of_another_type(message, data)):
        raise DecodeError(
            f"{name}: the file holds another type of message than {describe(cls).full_name}; "
            "to read it anyway, give ignore_unknown=True"
        )
    return message


def _is_text_of(data: bytes, cls: type[Any]) -> bool:
    try:
        return format_of_content(data) == "text" and bool(text_reader.from_text(cls, data, False))
    except DecodeError:
        return False


def _mistaken_identity(data: bytes, cls: type[Any], format: Format) -> str | None:
    """Say what a file that failed to read is instead, where that is plain."""
    for start, what in OTHER_FILES.items():
        if re.match(start, data[:_HEAD_SIZE], re.DOTALL):
            return f"the file is {what}"
    if 0 < int.from_bytes(data[:8], "little") <= len(data) - 16:  # the size of a first record
        return "the file holds records; read it with tfmsgs.io.read_records"
    actual = format_of_content(data)
    if actual != format and (actual != "binary" or _is_binary_of(data, cls)):
        return f"the file is {_TITLES[actual]}, not {_TITLES[format]}; give format={actual!r}"
    if format == "binary" and (other := unknown.likely_type(data)):
        return f"the file seems to hold {describe(other).full_name}, not {describe(cls).full_name}"
    return None


def _is_binary_of(data: bytes, cls: type[Any]) -> bool:
    try:
        return bool(codec.set_fields(codec.decode(cls, data)))
    except DecodeError:
        return False
