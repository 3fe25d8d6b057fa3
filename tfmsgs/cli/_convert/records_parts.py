"""What the writers of records, JSON Lines and Parquet share: the options that choose rows."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import warnings
from collections.abc import Callable
from typing import IO, Any, TypeAlias, cast

from tfmsgs._runtime.errors import EncodeError
from tfmsgs.cli._convert.options import Options
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.cli._inputs.parquet import ParquetFiles
from tfmsgs.cli._inputs.records import EXAMPLE_TYPES, DataSet, TypeChangedError
from tfmsgs.cli._output.targets import Target, refuse_overwriting
from tfmsgs.io._examples import Cut
from tfmsgs.io._files import STANDARD_STREAM, Progress, locations
from tfmsgs.io._records import Records

Writer: TypeAlias = Callable[[Any, Target, Options, Progress], None]

_HELD_BACK = 2**24
_DTYPES = ("int64", "float32")


def on_a_part(write: Writer) -> Writer:
    """Give a writer the rows that the options choose, and start again if their type was wrong."""

    def write_part(source: Input, target: Target, options: Options, progress: Progress) -> None:
        part = _part(source, target, options)
        if not (isinstance(part, DataSet) and _writes_before_sure(part, target)):
            try:
                return write(part, target, options, progress)
            except TypeChangedError:
                progress.done = progress.total = 0
                return write(part, target, options, progress)
        with target.open() as stream, _HeldBack(stream) as held:
            kept = target._replace(open=lambda: contextlib.nullcontext(cast("IO[bytes]", held)))
            try:
                write(part, kept, options, progress)
            except TypeChangedError:
                if not held.take_back():
                    raise
                write(part, kept, options, progress)

    return write_part


def _writes_before_sure(part: DataSet, target: Target) -> bool:
    """Whether a wrong guess could show after a stream has been written to."""
    has_features = bool(part.cut.only or part.cut.drop)
    is_at_risk = target.format == "jsonl" or (target.format == "records" and has_features)
    if not (is_at_risk and part.format == "records" and part.may_be_sequences):
        return False
    return target.location == STANDARD_STREAM or not locations.at(target.location).target()


class _HeldBack(contextlib.AbstractContextManager["_HeldBack"]):
    """Keeps the start of a stream's output for a while, so that it can be taken back."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._start: io.BytesIO | None = io.BytesIO()

    def write(self, data: bytes) -> None:
        if self._start and self._start.tell() + len(data) > _HELD_BACK:
            self.__exit__()
        (self._start or self._stream).write(data)

    def take_back(self) -> bool:
        self._start = self._start and io.BytesIO()
        return self._start is not None

    def __exit__(self, *_: object) -> None:
        start, self._start = self._start, None
        if start:
            self._stream.write(start.getvalue())


def _part(source: Input, target: Target, options: Options) -> Input:
    cut = Cut(options.limit, options.sample, options.seed, options.only, options.drop)
    given = [name for name in options.given() if name in (*Cut._fields, "split", "cast")]
    if not given:
        return source
    for name in given:
        if not _applies(name, source):
            raise EncodeError(f"--{name} does not apply to {source.title}", source=source.name)
    if options.seed is not None and options.sample is None:
        raise EncodeError("--seed applies only with --sample")
    if options.cast and target.format == "parquet":
        raise EncodeError("--cast does not apply from Parquet to Parquet, which keeps every type")
    if wrong := [dtype for _, dtype in options.cast if dtype not in _DTYPES]:
        raise EncodeError(f"--cast takes {' or '.join(_DTYPES)}, not {wrong[0]!r}")
    refuse_overwriting([target.location], source.files())  # a part cannot stand in for the whole
    changes: dict[str, Any] = {"cut": cut, "split": options.split, "casts": options.cast}
    return dataclasses.replace(source, **{name: own for name, own in changes.items() if own})


def _applies(option: str, source: Input) -> bool:
    if option == "split":
        return source.format == "tfds"
    if option == "cast":
        return isinstance(source, ParquetFiles) and source.has_features
    has_features = source.type_name in EXAMPLE_TYPES
    return isinstance(source, DataSet) and (has_features or option not in ("only", "drop"))


class UnknownFields:
    """Hears of each record with fields that the output cannot hold, and refuses or warns."""

    def __init__(self, source: Input, target: Target) -> None:
        self._source, self._target, self._has_warned = source, target, False

    def __call__(self, block: Records, index: int, place: str) -> None:
        if isinstance(self._source, DataSet):
            self._source.doubt(block, index)
        if not self._target.ignore_unknown:
            problem = f"has unknown fields in {place}, which {self._target.format} cannot hold"
            advice = "--ignore-unknown leaves them out; if the type is wrong, give --type"
            raise EncodeError(str(block.error(index, problem)), advice=advice)
        if not self._has_warned:
            self._has_warned = True
            file, number, _ = block.place(index)
            first = f"{place}, first in record {number} of {file}"
            warnings.warn(
                f"{self._target.name}: left out the unknown fields of {first}", stacklevel=1
            )
