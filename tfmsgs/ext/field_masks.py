"""What a `google.protobuf.FieldMask` does to messages."""

from __future__ import annotations

import copy
import difflib
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from tfmsgs import Message
from tfmsgs._runtime import limits
from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError, import_name
from tfmsgs._runtime.fields import FieldInfo, declaring_class, describe

if TYPE_CHECKING:
    from tfmsgs.google.protobuf import FieldMask

M = TypeVar("M", bound=Message)

_Tree: TypeAlias = dict[FieldInfo, "_Tree | None"]
"""The fields that a mask reaches in one message. None stands for the whole of a field."""
_EVERYTHING = "*"


def check(mask: FieldMask, type: type[Message]) -> None:
    """Raise `DecodeError` unless each path leads to a field of a message type.

    A path is the names of fields, joined by dots. Only its last may be a list or a map. The path
    `*` stands alone, for the whole message.
    """
    _tree(mask, type)


def select(mask: FieldMask, message: M) -> M:
    """Return a deep copy of a message with only what the paths name."""
    tree = _tree(mask, type(message))
    return copy.deepcopy(message) if tree is None else _selected(tree, message)


def apply(mask: FieldMask, source: M, target: M) -> None:
    """Make what each path names in `target` a copy of what `source` has there.

    Lists, maps and sub-messages are replaced, not merged. What `source` lacks is cleared. A mask
    with no paths changes nothing, and nor does one with a bad path, which is a `DecodeError`.
    """
    _expect_one_type("apply", source, target)
    tree = _tree(mask, type(target))
    if tree is not None:
        _move(tree, _selected(tree, source), target)
        return
    whole = copy.deepcopy(source)
    Message.clear(target)
    _move(dict.fromkeys(describe(target).fields), whole, target)
    codec.set_unknown_fields(target, codec.unknown_fields(whole))


def between(cls: type[FieldMask], a: M, b: M) -> FieldMask:
    """Return the paths at which two messages differ, so that `mask.apply(b, a)` makes them equal.

    A list, a map or a well-known type is named whole. So is a message whose unknown fields or
    extensions differ, since those have no path; at the top, that gives the path `*`.
    """
    _expect_one_type("between", a, b)
    if codec.unknown_fields(a) != codec.unknown_fields(b) and a != b:
        return cls(paths=[_EVERYTHING])
    return cls(paths=list(_differences(a, b)))


def _expect_one_type(method: str, a: object, b: object) -> None:
    if not (isinstance(a, Message) and isinstance(b, Message) and describe(a) is describe(b)):
        first, second = import_name(type(a)), import_name(type(b))
        raise TypeError(f"{method} takes two messages of one type, not {first} and {second}")


def _tree(mask: FieldMask, cls: type[Message]) -> _Tree | None:
    describe(cls)  # refuses another class, also for a mask with no paths
    if set(mask.paths) == {_EVERYTHING}:
        return None
    root: _Tree = {}
    for index, path in enumerate(mask.paths):
        *parents, last = _fields(path, cls, f"FieldMask.paths[{index}]")
        tree: _Tree | None = root
        for field in parents:
            tree = None if tree is None else tree.setdefault(field, {})
        if tree is not None:  # else a shorter path has named all this
            tree[last] = None
    return root


def _fields(path: str, cls: type[Message], place: str) -> list[FieldInfo]:
    """Return the fields on a path."""
    names = path.split(".", limits.MAX_DEPTH)
    if len(names) > limits.MAX_DEPTH:
        raise DecodeError(limits.TOO_DEEP, path=place)
    if path == _EVERYTHING:
        raise DecodeError("'*' names the whole message", path=place, advice="give no other path")
    fields: list[FieldInfo] = []
    for depth, name in enumerate(names):
        before = ".".join(names[:depth])
        if fields and not _has_paths(fields[-1]):
            problem = f"no path leads into {before!r}, which is {_kind(fields[-1])}"
            raise DecodeError(problem, path=place, advice=f"did you mean {before!r}?")
        owner = fields[-1].of if fields else cls
        if name not in describe(owner).by_name:
            problem = f"{owner.__qualname__} has no field {name[:100]!r}"
            raise DecodeError(problem, path=place, advice=_advice(owner, names, depth))
        fields.append(describe(owner).by_name[name])
    return fields


def _advice(owner: type[Message], names: list[str], depth: int) -> str | None:
    """Say which path may be meant, given one whose name at `depth` is unknown."""
    info, name = describe(owner), names[depth]
    if name in info.oneofs:
        return f"name a member of that oneof: {', '.join(f.name for f in info.oneofs[name])}"
    if close := difflib.get_close_matches(name[:200], [f.name for f in info.fields], n=1):
        return f"did you mean {'.'.join([*names[:depth], *close, *names[depth + 1 :]])[:200]!r}?"
    return None


def _has_paths(field: FieldInfo) -> bool:
    return field.type == "message" and field.has_presence


def _kind(field: FieldInfo) -> str:
    return "a map" if field.key_type else "a list" if field.repeated else f"of type {field.type}"


def _selected(tree: _Tree, message: M) -> M:
    part: M = codec.decode(type(message), b"")
    for field, value in codec.set_fields(message):
        if field in tree:
            inner = tree[field]
            _put(part, field, copy.deepcopy(value) if inner is None else _selected(inner, value))
    return part


def _move(tree: _Tree, source: Message, target: Message) -> None:
    """Apply a mask, taking the source's own objects."""
    given, present = dict(codec.set_fields(source)), dict(codec.set_fields(target))
    # Whatever is cleared goes first: a new member of a oneof must be the last word.
    for field, inner in sorted(tree.items(), key=lambda entry: entry[0] in given):
        if inner is None or field not in present:
            if field in given:
                _put(target, field, given[field])
            else:
                codec.clear_field(target, field.index)
            continue
        # What reads as an immutable value must not change under a shallow copy that shares it.
        child = copy.deepcopy(present[field]) if field._plain_type else present[field]
        _move(inner, given[field] if field in given else field.of(), child)
        _put(target, field, child)


def _put(message: Message, field: FieldInfo, value: object) -> None:
    if isinstance(value, Message):
        codec.set_written(value, True)  # it stays present though it may be empty
    setattr(message, field.attribute, value)


def _differences(a: Message, b: Message) -> Iterator[str]:
    ours, theirs = dict(codec.set_fields(a)), dict(codec.set_fields(b))
    for field in describe(a).fields:
        if field not in ours or field not in theirs:
            yield from [field.name] * (field in ours or field in theirs)
        elif _alone(a, field, ours[field]) == _alone(b, field, theirs[field]):
            continue
        elif _differs_by_paths(field, ours[field], theirs[field]):
            yield from (f"{field.name}.{path}" for path in _differences(ours[field], theirs[field]))
        else:
            yield field.name


def _alone(message: Message, field: FieldInfo, value: object) -> Message:
    """Return a message of one field, to compare it as messages do: NaN is NaN, and -0 is not 0."""
    holder: Message = codec.decode(declaring_class(type(message)), b"")
    setattr(holder, field.attribute, value)
    return holder


def _differs_by_paths(field: FieldInfo, a: Message, b: Message) -> bool:
    if not _has_paths(field) or describe(field.of).full_name.startswith("google.protobuf."):
        return False
    return codec.unknown_fields(a) == codec.unknown_fields(b)
