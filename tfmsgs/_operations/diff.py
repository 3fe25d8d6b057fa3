"""The differences between two inputs, each with the path at which it lies."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from tfmsgs._operations.field_values import spell, spell_bytes, spell_message
from tfmsgs._operations.inputs.content import Progress
from tfmsgs._operations.inputs.identify import Opener
from tfmsgs._operations.inputs.kinds import (
    CheckpointFiles,
    Input,
    LogFolder,
    MessageFile,
    RecordFiles,
)
from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.formats import payloads
from tfmsgs._runtime.formats.reading import Fault
from tfmsgs.io._files import locations
from tfmsgs.io._messages.guess import UnclearTypeError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfmsgs.io import Checkpoint, SavedModelDir

# The lists whose order means nothing, and whose items have names.
_NAMES: dict[str, Callable[[Any], str]] = {
    "tensorflow.NodeDef": lambda node: node.name,
    "tensorflow.FunctionDef": lambda function: function.signature.name,
    "tensorflow.OpDef": lambda op: op.name,
}


class Difference(NamedTuple):
    """What each side has at a path. None stands for nothing."""

    path: str
    a: str | None
    b: str | None
    note: str | None = None


def open_pair(opener: Opener, a: str, b: str, cls: type[Any] | None) -> tuple[Input, Input]:
    """Open two inputs. Where the type of only one is clear, it is taken for both."""
    opened: dict[str, Input] = {}
    for location in dict.fromkeys([a, b]):
        with contextlib.suppress(UnclearTypeError):
            opened[location] = opener.open(location, cls)
    known = next(filter(None, map(_type_of, opened.values())), None)
    for location in (a, b):
        source = opened.get(location)
        if source is None:
            opened[location] = opener.open(location, known)
        elif isinstance(source, RecordFiles):
            source.type = source.type or known
    return opened[a], opened[b]


def _type_of(source: Input) -> type[Any] | None:
    if isinstance(source, MessageFile):
        return type(source.message)
    return source.type if isinstance(source, RecordFiles) else None


def differences(a: Input, b: Input, progress: Progress) -> Iterator[Difference]:
    if _type_of(a) is not _type_of(b) or type(a) is not type(b):
        raise DecodeError(f"cannot compare {a.name}, {a.title}, with {b.name}, {b.title}")
    if isinstance(a, MessageFile) and isinstance(b, MessageFile):
        yield from _messages("", a.message, b.message, 0)
        if a.model and b.model:
            yield from _checkpoints(a.model.variables, b.model.variables, progress)
            yield from _assets(a.model, b.model)
    elif isinstance(a, RecordFiles) and isinstance(b, RecordFiles):
        yield from _records(a, b, progress)
    elif isinstance(a, CheckpointFiles) and isinstance(b, CheckpointFiles):
        yield from _checkpoints(a.checkpoint, b.checkpoint, progress)
    else:
        assert isinstance(a, LogFolder)
        raise DecodeError("cannot compare folders of logs; name one event file of each")


def _messages(path: str, a: Any, b: Any, depth: int) -> Iterator[Difference]:
    if a == b:
        return
    info = describe(a)
    if info.full_name == payloads.ANY and a.type_url == b.type_url and depth < limits.MAX_DEPTH:
        with contextlib.suppress(Fault):  # of an unknown type, so its bytes are compared
            a, b = payloads.unpacked(a), payloads.unpacked(b)
            info = describe(a)
    start = f"{path}." if path else ""
    ours, theirs = dict(codec.set_fields(a)), dict(codec.set_fields(b))
    for field in info.fields:
        if field in ours or field in theirs:
            left, right = (side.get(field, _unset(field)) for side in (ours, theirs))
            for difference in _field(start + field.name, field, left, right, depth):
                is_content = (info.full_name, field.name) == (
                    "tensorflow.TensorProto",
                    "tensor_content",
                )
                yield difference._replace(note=_tensors(a, b)) if is_content else difference
    unknown = codec.unknown_fields(a), codec.unknown_fields(b)
    if unknown[0] != unknown[1]:
        left, right = (spell_bytes(data) if data else None for data in unknown)
        yield Difference(f"{start}<unknown fields>", left, right)


def _unset(field: FieldInfo) -> Any:
    if field.key_type or field.repeated:
        return {} if field.key_type else []
    return None if field.has_presence else field.default


def _field(path: str, field: FieldInfo, a: Any, b: Any, depth: int) -> Iterator[Difference]:
    pairs: Iterator[tuple[object, Any, Any]]
    if field.key_type:
        pairs = _by_key(dict(sorted(a.items())), dict(sorted(b.items())))
    elif field.repeated:
        pairs = _by_name(field, a, b) or _by_position(field, a, b)
    else:
        yield from _values(path, field, a, b, depth)
        return
    for place, left, right in pairs:
        yield from _values(f"{path}[{place!r}]", field, left, right, depth)


def _values(path: str, field: FieldInfo, a: Any, b: Any, depth: int) -> Iterator[Difference]:
    if field.type == "message" and a is not None and b is not None:
        yield from _messages(path, a, b, depth + 1)
    elif not _same(field, a, b):
        left, right = (None if value is None else spell(field, value) for value in (a, b))
        yield Difference(path, left, right)


def _same(field: FieldInfo, a: Any, b: Any) -> bool:
    if field.type in ("float", "double") and a is not None and b is not None and not (a == b != 0):
        return spell(field, a) == spell(field, b)  # as for messages: NaN is NaN, and -0 is not 0
    return bool(a == b)


def _by_key(a: Mapping[Any, Any], b: Mapping[Any, Any]) -> Iterator[tuple[Any, Any, Any]]:
    return ((key, a.get(key), b.get(key)) for key in {**a, **b})


def _by_name(field: FieldInfo, a: list[Any], b: list[Any]) -> Iterator[tuple[Any, Any, Any]] | None:
    if field.type != "message" or not (name := _NAMES.get(describe(field.of).full_name)):
        return None
    ours, theirs = ({name(item): item for item in items} for items in (a, b))
    return _by_key(ours, theirs) if (len(ours), len(theirs)) == (len(a), len(b)) else None


def _by_position(field: FieldInfo, a: list[Any], b: list[Any]) -> Iterator[tuple[int, Any, Any]]:
    """Equal ends are matched first, so that one insertion does not change all that follows it."""
    start, end, shorter = 0, 0, min(len(a), len(b))
    while start < shorter and _same(field, a[start], b[start]):
        start += 1
    while start + end < shorter and _same(field, a[~end], b[~end]):
        end += 1
    middles = itertools.zip_longest(a[start : len(a) - end], b[start : len(b) - end])
    return ((index, left, right) for index, (left, right) in enumerate(middles, start))


def _records(a: RecordFiles, b: RecordFiles, progress: Progress) -> Iterator[Difference]:
    typed = a.type is not None
    sides = (side.messages(progress) if typed else side.records(progress) for side in (a, b))
    for number, pair in enumerate(itertools.zip_longest(*sides)):
        path = f"record[{number}]"
        if typed and pair[0] is not None and pair[1] is not None:
            yield from _messages(path, pair[0], pair[1], 0)
        elif pair[0] != pair[1]:
            spelt = spell_message if typed else spell_bytes
            left, right = (None if record is None else spelt(record) for record in pair)
            yield Difference(path, left, right)


def _checkpoints(a: Checkpoint, b: Checkpoint, progress: Progress) -> Iterator[Difference]:
    from tfmsgs.ext.dtypes import dtype_name

    progress.total += sum(info.nbytes for info in a.info.values())
    for name, *infos in _by_key(a.info, b.info):
        left, right = (info and f"{dtype_name(info.dtype)} {list(info.shape)}" for info in infos)
        path = f"variables[{name!r}]"
        if left != right:
            yield Difference(path, left, right)
        elif note := _arrays(a[name], b[name]):
            yield Difference(path, left, right, note)
        progress.done += infos[0].nbytes if infos[0] else 0


def _tensors(a: Any, b: Any) -> str | None:
    if (a.dtype, a.tensor_shape) == (b.dtype, b.tensor_shape):
        with contextlib.suppress(DecodeError):
            return _arrays(a.to_numpy(), b.to_numpy()) or "the values are the same"
    return None


def _arrays(a: NDArray[Any], b: NDArray[Any]) -> str | None:
    """Say how two arrays of one dtype and shape differ, bit for bit."""
    import numpy as np

    a, b = a.ravel(), b.ravel()
    bits = (
        a.dtype if a.dtype == object else f"V{a.itemsize}" if a.itemsize > 8 else f"u{a.itemsize}"
    )
    changed = a.view(bits) != b.view(bits)
    if not (count := np.count_nonzero(changed)):
        return None
    note = f"{count:,} of {a.size:,} values differ"
    if a.dtype.kind in "Ob":
        return note
    wide = complex if a.dtype.kind == "c" else np.longdouble if a.dtype.kind in "iu" else float
    with np.errstate(all="ignore"):
        gap = np.abs(a[changed].astype(wide) - b[changed].astype(wide)).max()
    return f"{note}, by at most {float(gap):.6g}"


def _assets(a: SavedModelDir, b: SavedModelDir) -> Iterator[Difference]:
    for name, left, right in _by_key(_asset_digests(a), _asset_digests(b)):
        if left != right:
            yield Difference(f"assets[{name!r}]", left, right)


def _asset_digests(model: SavedModelDir) -> dict[str, str]:
    folder, digests = locations.join(model.path, "assets"), {}
    depth = len(locations.absolute_parts(folder))
    for location in locations.files_under(folder) if locations.is_folder(folder) else ():
        with locations.open_binary(location) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        digests["/".join(locations.absolute_parts(location)[depth:])] = f"<SHA-256 {digest}>"
    return digests
