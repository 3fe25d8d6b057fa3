"""Which record files a source holds."""

from __future__ import annotations

import errno
import os
import re
from typing import IO, NamedTuple, cast

from tfmsgs.io._checkpoint.files import MEMBER, v1_prefix
from tfmsgs.io._files import lfs, locations, sources
from tfmsgs.io._files.sources import NothingToReadError, Source
from tfmsgs.io._records import names
from tfmsgs.io._records.containers import starts_with_a_record
from tfmsgs.io._records.damage import Report, searching
from tfmsgs.io._records.framing import find_header
from tfmsgs.io._records.sets.audit import Audit, as_glob, audit, settle

_SEARCHED_BYTES = 2**16
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x1a]")
_NOTE = re.compile(r"(_index)?\.[A-Za-z]\w*\Z")


class Found(NamedTuple):
    files: list[str | IO[bytes]]
    listed: dict[str, int]
    """How many records a file must have, where that is known."""


def record_files(source: Source, report: Report | None, advice: str) -> Found:
    """Return the record files of a source, in order, by the rules of `sources.find` and `audit`.

    `advice` tells how to accept that a shard is missing.
    """
    found = Found([], {})
    for part in sources.parts(source):
        if not isinstance(part, str):
            found.files.append(part)
            continue
        with searching(report):
            result = audited_files(as_glob(part) if report else part)
        settle(result.problems, report, advice)
        found.files.extend(result.files)
        found.listed.update(result.listed)
    return found


def audited_files(pattern: str) -> Audit:
    """Logs are record files too, but in a folder they count only if it has no others."""
    in_folders: list[str] = []

    def note(file: str) -> bool:
        in_folders.append(file)
        return True

    files = cast("list[str]", sources.find(pattern, note, "record files"))
    held = data_files(in_folders) or [f for f in in_folders if _is_log(f) and is_record_file(f)]
    others = set(in_folders).difference(held)
    result = audit(pattern, without_notes([f for f in files if f not in others]), others)
    if not (result.files or result.problems):
        raise NothingToReadError(errno.ENOENT, "Holds no record files", pattern)
    return result


def data_files(files: list[str]) -> list[str]:
    """Return the record files among those of a folder, less logs."""
    return with_broken_members([f for f in files if sources.accepts(is_data_file, f)], files)


def with_broken_members(records: list[str], files: list[str]) -> list[str]:
    """Return some record files, and those of `files` that belong with them, whatever they hold.

    Such a file differs from one of them only by a number, or is a pointer with the same suffix.
    """
    known = set(records)
    families, suffixes = set(map(_family, records)), set(map(_suffix, records))
    return [
        file
        for file in files
        if file in known
        or _family(file) in families
        or (_suffix(file) in suffixes and _is_pointer(file))
    ]


def without_notes(files: list[str]) -> list[str]:
    """Leave out what a glob matched only because a tool named it after a file, as in `NAME.idx`."""
    known = set(files)
    return [
        file
        for file in files
        if _NOTE.sub("", file) not in known or not _NOTE.search(file) or is_record_file(file)
    ]


def _is_pointer(file: str) -> bool:
    try:
        return lfs.is_pointer(locations.read_range(file, 0, len(lfs.START)))
    except OSError:  # of which the search has told
        return False


def _family(file: str) -> tuple[str, str]:
    folder, name = locations.split(file)
    return folder, re.sub(r"\d+", "0", name)


def _suffix(file: str) -> tuple[str, str]:
    folder, name = locations.split(file)
    return folder, os.path.splitext(name)[1].lower()


def is_data_file(location: str) -> bool:
    """Whether a file in a folder is a record file, and no TensorBoard log."""
    return not _is_log(location) and is_record_file(location)


def _is_log(location: str) -> bool:
    return "tfevents" in locations.split(location)[1]


def is_record_file(location: str) -> bool:
    """Whether a file in a folder is one of records.

    A damaged one is too, so that it is not passed over in silence: its name tells, or a header
    further on does.
    """
    name = locations.split(location)[1]
    if names.is_surely_records(name):
        return True
    if MEMBER.fullmatch(name) and ".data-" in name:
        return False
    head = locations.read_range(location, 0, _SEARCHED_BYTES)
    if starts_with_a_record(head):
        return True
    if v1_prefix(location):  # whose shards are named as those of records
        return False
    if names.may_be_records(name):
        return not head or lfs.is_pointer(head) or _NOT_TEXT.search(head) is not None
    is_archive = head.startswith(b"PK\3\4") or head[257:262] == b"ustar"
    return not is_archive and find_header(head) is not None
