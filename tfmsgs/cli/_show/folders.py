"""What a folder holds besides the thing that it is taken for."""

import warnings
from collections.abc import Callable
from itertools import chain
from typing import Any, TypeAlias, TypedDict

from tfmsgs._runtime.errors import Error
from tfmsgs.cli._inputs import folders, formats, identify
from tfmsgs.cli._inputs.kinds import Input, read_as
from tfmsgs.cli._inputs.request import Request
from tfmsgs.cli._output.tables import Page
from tfmsgs.io._checkpoint import checkpoint_files
from tfmsgs.io._files import locations
from tfmsgs.io._messages import file_names
from tfmsgs.io._survey import Item, by_folder, survey

_MOST_IN_FULL = 4
_MOST_BYTES_GUESSED = 2**26


Summary: TypeAlias = dict[str, Any]


class Rest(TypedDict):
    folder: str
    contents: list[Summary]
    other_files: list[str]


def rest_of_folder(source: Input, request: Request, summarise: Callable[[Input], Summary]) -> Rest:
    rest = Rest(folder=request.name, contents=[], other_files=[])
    shown = set(source.files())
    for item in chain.from_iterable(map(_by_subfolder, survey(request.name))):
        if not shown.isdisjoint(item.files):
            left = [file for file in item.files if file not in shown]
        elif summary := _summary(item, request, summarise):
            rest["contents"].append(summary)
            is_latest = item.format == "checkpoint"
            own = set(checkpoint_files(summary["path"]) if is_latest else item.files)
            left = [file for file in item.files if file not in own]
        else:
            left = item.files
        rest["other_files"] += left
    return rest


def _by_subfolder(item: Item) -> list[Item]:
    """Records that the folder was not taken for may well be unrelated."""
    if item.format in (None, "logs", "checkpoint"):
        return [item]
    groups = by_folder(item.files).items()
    return [
        Item(f, [locations.join(f, name) for name in names], item.format) for f, names in groups
    ]


def _summary(item: Item, request: Request, summarise: Callable[[Input], Summary]) -> Summary | None:
    """What cannot be read is only listed, with a warning if its name promised more."""
    is_promised = item.files != [item.name] or bool(
        file_names.types_of(locations.split(item.name)[1])
    )
    request = request._replace(name=item.name, locations=item.files, type=None)
    try:
        if item.format:
            source = read_as(item.format, request)
        elif item.files != [item.name]:
            source = folders.read_folder(request)
        elif is_promised or _is_worth_a_guess(item.name):
            source = identify.read_files(request)
        else:
            return None
        return {**summarise(source), "title": source.title}
    except (Error, OSError) as error:
        if is_promised:
            warnings.warn(UserWarning(error), stacklevel=1)
        return None


def _is_worth_a_guess(file: str) -> bool:
    """Reading a message takes memory for all of it, so a large file must look like one."""
    format = formats.of_name(file)
    if format in ("text", "json"):
        return locations.size(file) <= _MOST_BYTES_GUESSED
    return format in formats.READ


def show_rest(page: Page, folder: str, rest: Rest, show: Callable[[Page, Summary], None]) -> None:
    start = locations.join(folder, "_").removesuffix("_")  # with this system's kind of slash

    def short(path: str) -> str:
        return path if path == folder else path.removeprefix(start)

    contents = rest["contents"]
    if len(contents) > _MOST_IN_FULL:
        rows = ((short(summary["path"]), summary["title"]) for summary in contents)
        page.table("Contents", ["path", "holds"], rows, most=50)
    if len(contents) <= _MOST_IN_FULL or page.has_room():
        for summary in contents:
            page.heading(f"{short(summary['path'])}: {summary['title']}")
            show(page, summary)
    page.table("Other files", [""], ([short(file)] for file in rest["other_files"]), most=10)
