"""What the first bytes of a file say that it is."""

from __future__ import annotations

import re
from typing import Literal, TypeAlias

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._files import lfs

MessageFormat: TypeAlias = Literal["binary", "text", "json"]

FILLER = rb"(?:\xef\xbb\xbf|\s|(?://|#)[^\r\n]*+|/\*(?s:.*?)\*/)*+"
"""A pattern for what says nothing in text and JSON: a byte order mark, spaces and comments."""
CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1f]")

_HEAD_SIZE = 4096
_STARTS_AS_JSON = re.compile(rb'%s\{%s["}]' % (FILLER, FILLER))
_STARTS_AS_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:#|(?:[A-Za-z_]\w*|\[[\w./]+\])\s*[:{<])")
_OTHER_FILES = {
    lfs.START: ("a Git LFS pointer", lfs.ADVICE),
    rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){4}|(?:\0[\t-~]){4}": ("UTF-16 text", "save it as UTF-8"),
    rb"\x1f\x8b\x08": ("compressed with gzip", "decompress it first"),
    rb"\x78[\x01\x5e\x9c\xda]": ("compressed with zlib", "decompress it first"),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", "decompress it first"),
    rb"BZh[1-9]1AY&SY": ("compressed with bzip2", "decompress it first"),
    rb"\xfd7zXZ\0": ("compressed with xz", "decompress it first"),
    rb"PK\x03\x04": ("a zip archive, such as a .keras model", None),
    rb"\x89HDF\r\n": ("HDF5, such as a Keras .h5 model", None),
    rb"....TFL3": ("a TensorFlow Lite model, which is no protobuf", None),
    rb"(?i)\s*<(?:!doctype )?html": ("a web page", "download the raw file instead"),
    rb"HloModule ": ("XLA's own text, which is no protobuf", "dump with --xla_dump_hlo_as_proto"),
    rb"\x93NUMPY": ("a numpy array, which is no protobuf", None),
    rb"PAR1": ("Parquet, which is no protobuf", None),
    rb'.{4}\0{4}\{"': ("safetensors, which is no protobuf", None),
}


def format_of_content(data: bytes) -> MessageFormat:
    """Guess from the first bytes. A short binary message can look like text: parse to be sure."""
    head = data[:_HEAD_SIZE]
    if CONTROL_BYTE.search(head):
        return "binary"
    if _STARTS_AS_JSON.match(data):
        return "json"
    return "text" if _STARTS_AS_TEXT.match(head) else "binary"


def other_file(data: bytes) -> tuple[str, str | None] | None:
    """Return the problem and the advice for a file that people take for a message, but is none.

    A message may start in these ways too, so ask only once reading has failed.
    """
    for start, (what, advice) in _OTHER_FILES.items():
        if re.match(start, data[:_HEAD_SIZE], re.DOTALL):
            return f"the file is {what}", advice
    return None


def refuse_other_files(name: str, data: bytes) -> None:
    if other := other_file(data):
        raise DecodeError(other[0], source=name, advice=other[1]) from None
