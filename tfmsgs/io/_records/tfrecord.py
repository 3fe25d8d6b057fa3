"""Reading and writing TFRecord files."""

from __future__ import annotations

import contextlib
import itertools
import os
import weakref
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any, Self, TypeVar, cast, overload

from tfmsgs import Message
from tfmsgs._runtime.errors import EncodeError
from tfmsgs._runtime.lazy import public
from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.io._files import locations, sources
from tfmsgs.io._files.sources import File, Shard, Source
from tfmsgs.io._records.blocks import Block
from tfmsgs.io._records.compression import WINDOW_BITS, Compression
from tfmsgs.io._records.damage import OnDamage, Report, reporter
from tfmsgs.io._records.files import record_files
from tfmsgs.io._records.framing import framed
from tfmsgs.io._records.scanner import Scanner

M = TypeVar("M", bound=Message)

_SUFFIXES: dict[str, Compression] = {".gz": "gzip", ".gzip": "gzip", ".zlib": "zlib", ".zz": "zlib"}


@overload
def read_records(
    source: Source, type: None = None, *, shard: Shard | None = None, on_damage: OnDamage = "raise"
) -> Iterator[bytes]: ...
@overload
def read_records(
    source: Source, type: type[M], *, shard: Shard | None = None, on_damage: OnDamage = "raise"
) -> Iterator[M]: ...
@public("tfmsgs.io")
def read_records(
    source: Source,
    type: type[Message] | None = None,
    *,
    shard: Shard | None = None,
    on_damage: OnDamage = "raise",
) -> Iterator[Any]:
    """Yield the records of TFRecord files, plain or compressed, and verify every checksum.

    Args:
        source: A path, URL, glob or open binary file, or a list of them.
        type: The message class of the records. Without it they come as bytes.
        shard: `(index, count)` reads only every `count`-th file, from the one at `index`.
        on_damage: `"raise"` raises `RecordError` after the good records before the damage.
            `"warn"` skips the damage with a `DamageWarning`. A function also skips it, and is
            called with each `RecordError`.
    """
    check_type(type)
    report = reporter(on_damage)
    blocks = read_blocks(record_files(source)[sources.share(shard)], report)
    if type is None:
        return itertools.chain.from_iterable(block.records for block in blocks)
    return (message for block in blocks for message in block.messages(type, report))


def read_blocks(files: Iterable[str | IO[bytes]], report: Report | None) -> Iterator[Block]:
    """Yield the records of some files."""
    for file in files:
        yield from Scanner(file, report).blocks()


def check_type(cls: object) -> None:
    if cls is not None and not (isinstance(cls, type) and issubclass(cls, Message)):
        raise TypeError(f"type is a message class of tfmsgs, such as Example, not {cls!r}")


def compression_of_name(location: str) -> Compression:
    return _SUFFIXES.get(os.path.splitext(locations.split(location)[1])[1].lower(), "none")


class RecordWriter:
    """Writes a TFRecord file. Use it in a `with` block, or call `close`.

    Args:
        target: A path or URL, which is overwritten, or an open binary file, which stays open.
        compression: `"gzip"`, `"zlib"` or `"none"`. By default the suffix of a path or URL
            decides: `.gz` and `.gzip` are gzip, `.zlib` and `.zz` are zlib.
    """

    __module__ = "tfmsgs.io"

    def __init__(self, target: File, compression: Compression | None = None) -> None:
        location = os.fspath(target) if isinstance(target, str | os.PathLike) else None
        if compression is None:
            compression = compression_of_name(location or "")
        name = compression.lower()  # TensorFlow spells them in capitals
        if name != "none" and name not in WINDOW_BITS:
            raise ValueError(f"compression is 'gzip', 'zlib' or 'none', not {compression!r}")
        self._deflater = None if name == "none" else zlib.compressobj(wbits=WINDOW_BITS[name])
        self._file = (
            cast("IO[bytes]", target) if location is None else locations.open_binary(location, "wb")
        )
        # A writer that is never closed must not lose what the compressor still holds.
        self._finish = weakref.finalize(self, _finish, self._file, self._deflater, bool(location))

    def write(self, record: Message | bytes | bytearray | memoryview) -> None:
        """Append one record: a message of any type, or bytes."""
        if not isinstance(record, bytes | bytearray | memoryview | Message):
            raise TypeError(f"a record is a tfmsgs message or bytes, not {type(record).__name__}")
        if not self._finish.alive:
            raise ValueError("this writer is closed")
        data = bytes(record)
        if len(data) > MAX_SIZE:
            raise EncodeError(f"a record of {len(data)} bytes is past the limit of 2 GiB")
        data = framed(data)
        self._file.write(self._deflater.compress(data) if self._deflater else data)

    def flush(self) -> None:
        """Hand every record so far to the file, where a reader can see it."""
        if self._deflater:
            self._file.write(self._deflater.flush(zlib.Z_SYNC_FLUSH))
        self._file.flush()

    def close(self) -> None:
        """Finish the file. Closing again does nothing."""
        self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _finish(file: IO[bytes], deflater: zlib._Compress | None, close: bool) -> None:
    with file if close else contextlib.nullcontext():
        if deflater:
            file.write(deflater.flush())
        if not file.closed:
            file.flush()
