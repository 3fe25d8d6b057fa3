"""The errors that bad data raises. They carry their place as attributes, and are worded last."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from types import FrameType
from typing import Self, TypedDict, Unpack


class Error(Exception):
    """The base of every error that bad data, or a failed call, raises."""

    __module__ = "tfmsgs"


class Details(TypedDict, total=False):
    source: str | None
    line: int | None
    column: int | None
    offset: int | None
    path: str | None
    advice: str | None


class LocatedError(Error, ValueError):
    """Reads `source:line:column: path: problem; advice`, less the parts that are `None`."""

    source: str | None = None
    """The path or URL of the file."""
    line: int | None = None
    """The line of a text, from 1."""
    column: int | None = None
    """The character in that line, from 1."""
    offset: int | None = None
    """The byte of binary input, from 0."""
    path: str | None = None
    """The way to the value at fault, such as `GraphDef.node[3].name`."""
    problem: str | None = None
    """What is wrong."""
    advice: str | None = None
    """What may cure it."""

    def __init__(self, *problem: object, **details: Unpack[Details]) -> None:
        super().__init__(*problem)
        if unknown := details.keys() - Details.__optional_keys__:
            raise TypeError(f"{type(self).__name__} has no attribute {min(unknown)!r}")
        self.problem = super().__str__() if problem else None
        if details:
            self._with(**details)

    def _with(self, **details: Unpack[Details]) -> Self:
        """Set some attributes, and return this error."""
        is_sentence = len(self.args) == 1  # a subclass may keep its own arguments there
        vars(self).update(details)
        if is_sentence:
            self.args = (str(self),)
        return self

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.source, self.line, self.column) if part)
        sentence = ": ".join(filter(None, [place, self.path, self.problem]))
        return f"{sentence}; {self.advice}" if self.advice else sentence


class DecodeError(LocatedError):
    """Input that cannot be read.

    `source`, `line`, `column`, `offset` and `path` say where, `problem` what is wrong, and
    `advice` what to do. Each is `None` where it does not apply.
    """

    __module__ = "tfmsgs"


class EncodeError(LocatedError):
    """A message that cannot be written. It has the attributes of a `DecodeError`."""

    __module__ = "tfmsgs"


class UnknownTypeError(Error, LookupError):
    """A full name that belongs to no known message or enum."""

    __module__ = "tfmsgs"


@contextlib.contextmanager
def located(source: str | None = None, path: str | None = None) -> Iterator[None]:
    """Give the errors of a block a source, unless they have one, and put a path before theirs."""
    try:
        yield
    except LocatedError as error:
        if error.source is None:
            error._with(source=source, path=": ".join(filter(None, [path, error.path])) or None)
        raise


def suggestion(name: str, known: Iterable[str]) -> str | None:
    """Return advice that names the closest known name, if any is close."""
    import difflib  # only errors need it, and it is slow to import

    close = difflib.get_close_matches(name[:200], list(known), n=1)
    return f"did you mean {close[0]!r}?" if close else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return `suggestion` as the end of a sentence, for errors that have no `advice`."""
    advice = suggestion(name, known)
    return f"; {advice}" if advice else ""


def public_module(cls: type) -> str:
    """Return a class's module; for a generated one, the package that exports it."""
    if "_tfmsgs_info" in vars(cls):
        package, _, module = cls.__module__.rpartition(".")
        if package and module.startswith("_"):
            return package
    return cls.__module__


def import_name(cls: type) -> str:
    return f"{public_module(cls)}.{cls.__qualname__}"


def is_google_message(value: object) -> bool:
    return any(base.__module__ == "google.protobuf.message" for base in type(value).__mro__)


def wrong_type(value: object) -> str:
    """End a sentence that refuses a value. Google's classes have our names, so say more of them."""
    name = type(value).__qualname__
    if is_google_message(value):
        return f"{import_name(type(value))}; convert it with {name}.from_pb2(value)"
    return name


_given: ContextVar[set[str] | None] = ContextVar("given", default=None)


@contextlib.contextmanager
def warning_once(given: set[str]) -> Iterator[None]:
    """Hold back the warnings in `given`, and add new ones: a poll meets the same ones again."""
    token = _given.set(given)
    try:
        yield
    finally:
        _given.reset(token)


def warn_caller(warning: str | Warning) -> None:
    """Warn at the line that called into tfmsgs."""
    if (given := _given.get()) is not None:
        if str(warning) in given:
            return
        given.add(str(warning))
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("tfmsgs."):
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)
