"""The summary of what a folder holds besides the thing that it is taken for."""

from __future__ import annotations

import warnings
from itertools import chain
from typing import TYPE_CHECKING, TypedDict

from tfmsgs._operations import formats
from tfmsgs._operations.formats import FORMATS
from tfmsgs._operations.inputs import folders, identify
from tfmsgs._operations.inputs.survey import Item, by_folder, survey
from tfmsgs._operations.summaries import Summary, summarise
from tfmsgs._runtime.errors import Error
from tfmsgs.io._files import locations
from tfmsgs.io._messages import file_names

if TYPE_CHECKING:
    from tfmsgs._operations.inputs.kinds import Input
    from tfmsgs._operations.inputs.request import Request
    from tfmsgs.io._files.progress import Progress

_MOST_BYTES_GUESSED = 2**26


class Rest(TypedDict):
    folder: str
    contents: list[Summary]
    other_files: list[str]


def rest_of_folder(source: Input, request: Request, progress: Progress) -> Rest:
    rest = Rest(folder=request.name, contents=[], other_files=[])
    shown = set(source.files())
    for item in chain.from_iterable(map(_by_subfolder, survey(request.name))):
        if not shown.isdisjoint(item.files):
            left = [file for file in item.files if file not in shown]
        elif summary := _summary(item, request, progress):
            rest["contents"].append(summary)
            is_latest = item.format == "checkpoint"
            own = set(folders.checkpoint_files(summary["path"]) if is_latest else item.files)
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


def _summary(item: Item, request: Request, progress: Progress) -> Summary | None:
    """What cannot be read is only listed, with a warning if its name promised more."""
    is_promised = item.files != [item.name] or bool(
        file_names.types_of(locations.split(item.name)[1])
    )
    request = request._replace(name=item.name, locations=item.files, type=None)
    try:
        if item.format:
            source = FORMATS[item.format].read(request)
        elif item.files != [item.name]:
            source = folders.read_folder(request)
        elif is_promised or _is_worth_a_guess(item.name):
            source = identify.read_files(request)
        else:
            return None
        return {**summarise(source, progress), "title": source.title}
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
