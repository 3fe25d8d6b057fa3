"""What the readers of JSON, text and dicts share: faults that say where, skipping, merging."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from tfmsgs._runtime import extension_registry, extensions, limits
from tfmsgs._runtime.binary import codec, error_paths, values
from tfmsgs._runtime.enums import Enum
from tfmsgs._runtime.errors import DecodeError, suggestion, warn_caller
from tfmsgs._runtime.fields import FieldInfo, describe
from tfmsgs._runtime.message import Message

M = TypeVar("M", bound=Message)

MAX_NUMBER_LENGTH = 2000
"""Characters in one number. The exact decimal form of a double takes fewer than 1,100."""

DECIMAL = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
CUT_SHORT = "is the file cut short?"
_IMPORT_IT = "import the module that defines it"
_MOST_NAMES_LISTED = 50


Unknown = Literal["field", "member", "payload"]
"""What the input names and the schema lacks: a field, an enum's member, or the type of an Any."""


class Fault(Exception):
    """A bad value. It gathers its path on the way up, so that good input pays nothing."""

    def __init__(
        self,
        problem: str,
        advice: str | None = None,
        *,
        offset: int | None = None,
        unknown: Unknown | None = None,
    ) -> None:
        self.problem = problem
        self.advice = advice
        self.offset = offset  # in characters
        self.unknown = unknown
        self.steps: list[error_paths.Step] = []
        self.keys: list[str | int] = []  # of JSON, and also innermost first

    def __reduce__(self) -> tuple[object, ...]:
        """Leave out the fields: tblib, which TensorFlow turns on, pickles an error's context."""
        return Fault, (self.problem, self.advice)

    def path(self, root: type[Message]) -> str | None:
        if self.unknown == "field" and not self.steps:
            return None  # the problem names the type already
        return error_paths.path(root, [(_as_reached(f), place) for f, place in self.steps[::-1]])

    def decode_error(self, root: type[Message], source: str = "", text: str = "") -> DecodeError:
        error = DecodeError(
            self.problem, source=source or None, path=self.path(root), advice=self.advice
        )
        if self.offset is not None:
            before = text[: self.offset].replace("\r\n", "\n").replace("\r", "\n")
            error._with(line=before.count("\n") + 1, column=len(before) - before.rfind("\n"))
        vars(error).update(_unknown=self.unknown, _keys=tuple(reversed(self.keys)))
        return error


def _as_reached(field: FieldInfo) -> FieldInfo:
    """Name an extension in a path as Python reaches it."""
    if is_extension(field):
        field = copy.copy(field)
        field.attribute = f"extensions[{field.json_name[1:-1]!r}]"
    return field


def is_extension(field: FieldInfo) -> bool:
    return field.text_name[0] == "["


def extension_holder(message: Message, name: object) -> Message | None:
    """Return the message whose only field is the extension that a name in brackets means."""
    info = describe(message)
    if info.extendable and isinstance(name, str) and name[:1] + name[-1:] == "[]":
        extension = extensions.find(info, name[1:-1])
        return extensions.holder_of(message, extension) if extension else None
    return None


def unknown_name(error: DecodeError) -> Unknown | None:
    """Return what the schema lacked, if that was the error, which `ignore_unknown` would skip."""
    return vars(error).get("_unknown")


def quoted(text: object) -> str:
    """Return a piece of input as an error may show it: short, and with no control characters."""
    return repr(text[:60] + "..." if isinstance(text, str) and len(text) > 60 else text)


def check_depth(depth: int) -> None:
    if depth > limits.MAX_DEPTH:
        raise Fault(limits.TOO_DEEP)


def check_number_length(number: str) -> None:
    if len(number) > MAX_NUMBER_LENGTH:
        raise Fault(f"a number may have at most {MAX_NUMBER_LENGTH} characters")


def in_range(number: int, kind: str) -> int:
    try:
        return values.in_range(number, kind)
    except ValueError as error:
        raise Fault(str(error)) from None


def given_twice(field: FieldInfo, earlier: FieldInfo) -> Fault:
    if field is earlier:
        return Fault(f"the field {field.text_name!r} is given twice")
    return Fault(
        f"{earlier.name!r} and {field.name!r} are both members of the oneof {field.oneof!r}",
        "give only one",
    )


def decoded(text: str | bytes, root: type[Message], source: str) -> str:
    """Return the input as a `str` with no byte order mark."""
    if isinstance(text, str):
        return text.removeprefix("\ufeff")
    if not isinstance(text, bytes | bytearray | memoryview):
        raise TypeError(f"expected a str or bytes, got {type(text).__qualname__}")
    try:
        return str(text, "utf-8-sig")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode()
        fault = Fault("the text is not UTF-8", "save it in that encoding", offset=len(before))
        raise fault.decode_error(root, source, before) from None


class Skipped:
    """Decides about names that the schema lacks, and reports all that it let pass at once."""

    def __init__(self, ignore_unknown: bool) -> None:
        self.ignore_unknown = ignore_unknown
        self.counts: Counter[str] = Counter()

    def field(self, cls: type[Message], name: str, as_key: Callable[[str], str] = str) -> None:
        """Note an unknown field, or raise. `as_key` gives the format's form of a proto name."""
        info = describe(cls)
        if name in info.reserved or name in map(as_key, info.reserved):
            self.counts[f"the retired field {quoted(name)} of {cls.__qualname__}"] += 1
        elif self.ignore_unknown:
            self.counts[f"the field {quoted(name)} of {cls.__qualname__}"] += 1
        elif info.extendable and name.startswith("["):
            name = name.strip("[]")
            problem = f"{cls.__qualname__} has no known extension {quoted(name)}"
            advice = suggestion(name, extension_registry.names(info))
            raise Fault(problem, advice or _IMPORT_IT, unknown="field")
        else:
            advice = suggestion(name, (as_key(field.name) for field in info.fields))
            raise Fault(f"{cls.__qualname__} has no field {quoted(name)}", advice, unknown="field")

    def member(self, enum: type[Enum], given: str | int) -> Enum | None:
        """Return the member with a name or number; note an unknown one and return `None`."""
        info = describe(enum)
        if isinstance(given, str):
            if given in info.by_name:
                return info.by_name[given]
        elif given in info.names or not info.closed:
            return enum.try_value(given)
        if not self.ignore_unknown:
            advice = suggestion(str(given).upper(), info.by_name)
            problem = f"{enum.__qualname__} has no member {quoted(given)}"
            raise Fault(problem, advice, unknown="member")
        self.counts[f"the member {quoted(given)} of {enum.__qualname__}"] += 1
        return None

    def payload(self, url: str) -> None:
        """Note an Any of an unknown type, or raise."""
        name = quoted(url.rpartition("/")[2])
        if not self.ignore_unknown:
            raise Fault(f"the Any holds the unknown type {name}", _IMPORT_IT, unknown="payload")
        self.counts[f"an Any of the type {name}"] += 1

    def warn(self, source: str) -> None:
        if not self.counts:
            return
        names = [f"{name} ({n} times)" if n > 1 else name for name, n in self.counts.items()]
        if len(names) > _MOST_NAMES_LISTED:
            names[_MOST_NAMES_LISTED:] = [f"and {len(names) - _MOST_NAMES_LISTED} more"]
        warn_caller(f"{source}{': ' if source else ''}skipped {', '.join(names)}")


def class_of(target: M | type[M]) -> type[M]:
    return target if isinstance(target, type) else type(target)


def is_empty(message: Message) -> bool:
    """Whether merging into it is the same as reading anew. Extensions lie among unknown fields."""
    return not (codec.set_fields(message) or codec.unknown_fields(message))


def child_to_fill(message: Message, field: FieldInfo) -> Any:
    """Return the sub-message that input for a singular field merges into, to be assigned after."""
    child = codec.stored(message, field.index)
    if child is None:
        return field.of()
    # What reads as an immutable value must not change under a shallow copy that shares it.
    return codec.decode(field.of, codec.encode(child)) if field._plain_type else child


def read_into(
    target: M | type[M], fill: Callable[[M, Skipped], None], ignore_unknown: bool, source: str
) -> M:
    """Fill a new message of a class, or merge into a message unless the input is bad."""
    scratch, skipped = codec.decode(class_of(target), b""), Skipped(ignore_unknown)
    fill(scratch, skipped)
    skipped.warn(source)
    if isinstance(target, type):
        return scratch
    if is_empty(target):
        return codec.decode(target, codec.encode(scratch))
    # The scratch message has forgotten explicit zeros, which must override: read again.
    fill(target, Skipped(ignore_unknown))
    return target
