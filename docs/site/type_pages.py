"""The index of messages and enums: a page for each proto package."""

import functools
import inspect
import itertools
import re
from collections.abc import Iterator
from typing import Any

from api_pages import methods_of

import tfmsgs
from tfmsgs._index import TYPES
from tfmsgs._runtime.interop import docstrings


def pages() -> dict[str, str]:
    classes = sorted(set(map(tfmsgs.find, TYPES)), key=lambda c: (_package(c), c.__qualname__))
    packages = {name: list(group) for name, group in itertools.groupby(classes, _package)}
    found = {f"types/{name}.md": _page(name, members) for name, members in packages.items()}
    found["types/index.md"] = _overview(packages)
    return {path: "\n".join(lines) for path, lines in found.items()}


def _package(cls: type[Any]) -> str:
    return cls.__module__.removeprefix("tfmsgs.").rpartition(".")[0]


def _overview(packages: dict[str, list[type[Any]]]) -> Iterator[str]:
    yield "# Index of messages\n"
    yield "Search for the name of a message, an enum or a field, or choose a package.\n"
    yield "| Package | Messages | Enums |\n|---|--:|--:|"
    for name, classes in packages.items():
        enums = sum(issubclass(cls, tfmsgs.Enum) for cls in classes)
        yield f"| [`tfmsgs.{name}`]({name}.md) | {len(classes) - enums} | {enums} |"


def _page(package: str, classes: list[type[Any]]) -> Iterator[str]:
    yield f"# tfmsgs.{package}\n"
    yield "One package of the [index of messages](index.md)."
    for cls in classes:
        full_name = tfmsgs.describe(cls).full_name
        yield f"\n## {cls.__qualname__} {{ #{full_name} }}\n"
        if cls.__doc__ and not re.fullmatch(rf"The `{full_name}` \w+\.", cls.__doc__):
            yield f"{_as_text(inspect.cleandoc(cls.__doc__))}\n"
        if former := _former_names().get(cls):
            yield f"Formerly {', '.join(f'`{name}`' for name in former)}.\n"
        if methods := methods_of(full_name):
            links = (f"[`{name}`](../api/methods.md#{full_name}.{name})" for name in methods)
            yield f"Methods: {', '.join(links)}.\n"
        yield from _values(cls) if issubclass(cls, tfmsgs.Enum) else _fields(cls)


@functools.cache
def _former_names() -> dict[type[Any], list[str]]:
    former: dict[type[Any], list[str]] = {}
    for name in TYPES:
        if tfmsgs.describe(cls := tfmsgs.find(name)).full_name != name:
            former.setdefault(cls, []).append(name)
    return former


def _values(cls: type[tfmsgs.Enum]) -> Iterator[str]:
    docs = _member_docs(cls)
    rows = [(f"`{name}`", f"{n:d}", docs.get(name, "")) for name, n in cls.__members__.items()]
    return _table(("Value", "Number", "Notes"), rows)


def _fields(cls: type[tfmsgs.Message]) -> Iterator[str]:
    docs, rows = _member_docs(cls), []
    for field in tfmsgs.describe(cls).fields:
        notes = [docs.get(field.attribute, "")]
        notes += [f"In the oneof `{field.oneof}`."] if field.oneof else []
        notes += [f"Default: `{field.default!r}`."] if field.default else []
        notes += [f"Formerly `{name}`." for name in field.formerly]
        rows.append((f"`{field.attribute}`", str(field.number), _type(field), " ".join(notes)))
    return _table(("Field", "Number", "Type", "Notes"), rows) if rows else iter(["No fields."])


def _type(field: tfmsgs.FieldInfo) -> str:
    item = field.type
    if field.of:
        anchor = tfmsgs.describe(field.of).full_name
        item = f"[{field.of.__name__}]({_package(field.of)}.md#{anchor})"
    if field.key_type:
        return f"map of {field.key_type} to {item}"
    return f"list of {item}" if field.repeated else item + " or `None`" * field.optional


def _table(header: tuple[str, ...], rows: list[Any]) -> Iterator[str]:
    """Yield the lines of a table, without its last column if that is empty."""
    width = len(header) - (not any(row[-1] for row in rows))
    for row in (header, ["---"] * width, *rows):
        yield f"| {' | '.join(' '.join(cell.split()) for cell in row[:width])} |"


def _member_docs(cls: type[Any]) -> dict[str, str]:
    return {name: _as_text(text) for name, text in docstrings.of_members(cls).items()}


def _as_text(comment: str) -> str:
    """Keep a comment's code spans, and let nothing else in it act as markup."""
    return re.sub(r"(`[^`]*`)|[<|\[*]", lambda found: found[1] or f"&#{ord(found[0])};", comment)
